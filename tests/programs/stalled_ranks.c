/* stalled_ranks SCENARIO [--fixed]: where the missing rank is, and stalls that are not a plain wait
 * for a plain collective. */
#include <dlfcn.h>
#include <pthread.h>

#include "training.h"

int ncclGroupStart(void);
int ncclGroupEnd(void);
int ncclGroupSimulateEnd(void *information);
int ncclCommRevoke(void *communicator, int flags);
int ncclCommGrow(void *old, int size, const unique_id *id, int rank, void **made, void *config);
int ncclAllReduceConfig(const void *from, void *to, size_t count, int type, int operation,
                        void *communicator, CUstream stream, const void *config);

static void read_next_shard(void) {
    int ends[2];
    char byte;
    CHECK(pipe(ends));
    CHECK(read(ends[0], &byte, 1) != 1);
}

static void take_lock(void) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    pthread_mutex_lock(&lock);
}

static void two_places(void) {
    train_a_while();
    if (is_odd_one(1))
        take_lock();
    if (is_odd_one(2) || is_odd_one(3))
        read_next_shard();
    last_step();
}

static void computing(void) {
    train_a_while();
    for (volatile bool is_busy = is_odd_one(3); is_busy;)
        continue;
    last_step();
}

static void replayed(void) {
    CUgraph graph;
    CUgraphExec executable;
    train_a_while();
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    reduce_gradients(world, 16);
    reduce_gradients(world, 32);
    CHECK(cuStreamEndCapture(stream, &graph));
    CHECK(cuGraphInstantiateWithFlags(&executable, graph, 0));
    for (int token = 0; token < 4; token++) {
        if (token == 3 && is_odd_one(2))
            read_next_shard();
        CHECK(cuGraphLaunch(executable, stream));
        finish_step();
    }
}

static void polled(void) {
    train_a_while();
    if (is_odd_one(3))
        read_next_shard();
    reduce_gradients(world, 16);
    while (cuStreamQuery(stream) == CUDA_ERROR_NOT_READY)
        usleep(5000);
}

static void own_all_reduce(void) {
    static int has_met;
    CUmodule module;
    CUfunction kernel;
    train_a_while();
    CHECK(cuModuleLoadData(
        &module, ".version 7.0\n.target sm_52\n.entry spin_all_reduce(.param .u64 p) {}\n"));
    CHECK(cuModuleGetFunction(&kernel, module, "spin_all_reduce"));
    has_met = fixed();
    if (is_odd_one(1))
        read_next_shard();
    CHECK(
        cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){&(int *){&has_met}}, NULL));
    finish_step();
}

/* Only the last rank is at fault, whatever else the others call. */
static void calls_that_do_nothing(void) {
    train_a_while();
    if (rank == 0)
        reduce_gradients(world, 0);
    CHECK(ncclGroupStart());
    reduce_gradients(world, rank == 1 ? 64 : 0);
    CHECK(ncclGroupSimulateEnd(NULL));
    if (is_odd_one(3))
        read_next_shard();
    CHECK(ncclGroupStart());
    if (rank == 2)
        CHECK(ncclAllReduceConfig(NULL, NULL, 16, FLOAT32, SUM, world, stream, NULL));
    else
        reduce_gradients(world, 16);
    CHECK(ncclGroupEnd());
    finish_step();
}

static void grown(void) {
    static const unique_id id = {"for the new rank"};
    void *small = NULL;
    start_cuda();
    if (rank < 3)
        CHECK(ncclCommInitRank(&small, 3, (unique_id){"small"}, rank));
    CHECK(ncclCommGrow(small, RANKS, rank % 3 ? NULL : &id, small ? -1 : rank, &world, NULL));
    last_step();
    if (is_odd_one(3))
        read_next_shard();
    last_step();
}

static void *revoke_later(void *unused) {
    usleep(1500000);
    CHECK(ncclCommRevoke(world, 0));
    return NULL;
}

static void revoked(void) {
    pthread_t watchdog;
    train_a_while();
    if (is_odd_one(3))
        read_next_shard();
    if (!fixed())
        CHECK(pthread_create(&watchdog, NULL, revoke_later, NULL));
    last_step();
    exit(!fixed());
}

static void unknown_function(void) {
    int (*newer)(void *, CUstream) = dlsym(RTLD_DEFAULT, "ncclNewerThanTheShim");
    train_a_while();
    if (!is_odd_one(3))
        CHECK(newer(world, stream));
    last_step();
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {
        SCENARIO(two_places), SCENARIO(computing),      SCENARIO(replayed),
        SCENARIO(polled),     SCENARIO(own_all_reduce), SCENARIO(calls_that_do_nothing),
        SCENARIO(grown),      SCENARIO(revoked),        SCENARIO(unknown_function)};
    launch_ranks();
    RUN_SCENARIO(scenarios, argc, argv);
}
