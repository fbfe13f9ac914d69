/* The steps of a small training job over NCCL, which the scenarios about ranks are made of. */
#pragma once

#include "driver_api.h"
#include "rank_launcher.h"
#include "scenarios.h"

enum {
    FLOAT32 = 7,
    SUM = 0,
};

typedef struct {
    char name[128];
} unique_id;

int ncclCommInitRank(void **made, int size, unique_id id, int rank);
int ncclCommSplit(void *parent, int color, int key, void **made, void *config);
int ncclCommDestroy(void *communicator);
int ncclCommAbort(void *communicator);
int ncclCommGetAsyncError(void *communicator, int *error);
int ncclAllReduce(const void *from, void *to, size_t count, int type, int operation,
                  void *communicator, CUstream stream);
int ncclBroadcast(const void *from, void *to, size_t count, int type, int root, void *communicator,
                  CUstream stream);
int ncclSend(const void *from, size_t count, int type, int peer, void *communicator,
             CUstream stream);
int ncclRecv(void *to, size_t count, int type, int peer, void *communicator, CUstream stream);

static void *world;
static CUstream stream;

static inline bool is_odd_one(int which) {
    return rank == which && !fixed();
}

static inline void start_cuda(void) {
    CHECK(cuInit(0));
    create_context(0);
    CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
}

static inline void reduce_gradients(void *communicator, size_t count) {
    CHECK(ncclAllReduce(NULL, NULL, count, FLOAT32, SUM, communicator, stream));
}

static inline void finish_step(void) {
    CHECK(cuStreamSynchronize(stream));
}

static inline void train_a_while(void) {
    start_cuda();
    CHECK(ncclCommInitRank(&world, RANKS, (unique_id){"world"}, rank));
    for (int step = 0; step < 5; step++) {
        CHECK(ncclAllReduce(NULL, NULL, 1, FLOAT32, SUM, world, stream));
        finish_step();
    }
}

static inline void last_step(void) {
    reduce_gradients(world, 65536);
    CHECK(ncclBroadcast(NULL, NULL, 1, FLOAT32, 0, world, stream));
    finish_step();
}

static inline void spin(void) {
    static int never;
    CUmodule module;
    CUfunction kernel;
    CHECK(
        cuModuleLoadData(&module, ".version 7.0\n.target sm_52\n.entry spin(.param .u64 p) {}\n"));
    CHECK(cuModuleGetFunction(&kernel, module, "spin"));
    CHECK(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){&(int *){&never}}, NULL));
}
