/* Many threads create, use and destroy handles. It runs on the do-nothing driver too. */
#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

#include "driver_api.h"
#include "scenarios.h"

enum {
    THREADS = 64,
    BAD_FLAGS = 0xff00,
};

static const char ptx[] = ".version 7.0\n.target sm_52\n.address_size 64\n"
                          ".visible .entry nothing() { ret; }\n";
static CUcontext context;
static atomic_bool may_stop;

static void fail(void) {
    CUstream stream;
    EXPECT(CUDA_ERROR_INVALID_VALUE, cuStreamCreate(&stream, BAD_FLAGS));
}

static void use_handles(void) {
    CUstream stream;
    CUevent event;
    CUdeviceptr memory;
    CUmodule module;
    CUfunction function;
    CHECK(cuCtxSetCurrent(context));
    CHECK(cuStreamCreate(&stream, 0));
    CHECK(cuEventCreate(&event, 0));
    CHECK(cuMemAlloc(&memory, 256));
    CHECK(cuModuleLoadData(&module, ptx));
    CHECK(cuModuleGetFunction(&function, module, "nothing"));
    CHECK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, NULL, NULL));
    CHECK(cuEventRecord(event, stream));
    CHECK(cuStreamSynchronize(stream));
    CHECK(cuModuleUnload(module));
    CHECK(cuMemFree(memory));
    CHECK(cuEventDestroy(event));
    CHECK(cuStreamDestroy(stream));
}

static void *work(void *failing) {
    long rounds = strtol(scenario_arguments[0], NULL, 10);
    for (long i = 0; i < rounds || !atomic_load_explicit(&may_stop, memory_order_relaxed); i++) {
        use_handles();
        if (failing)
            fail();
    }
    return NULL;
}

static void run_threads(bool failing, void (*meanwhile)(void)) {
    pthread_t threads[THREADS];
    CHECK(cuInit(0));
    CHECK(cuDevicePrimaryCtxRetain(&context, 0));
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, work, failing ? threads : NULL));
    if (meanwhile)
        meanwhile();
    atomic_store_explicit(&may_stop, true, memory_order_relaxed);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static void healthy(void) {
    run_threads(false, NULL);
}

static void failing(void) {
    run_threads(true, NULL);
}

static void fork_children(void) {
    for (int i = 0; i < 12; i++) {
        int status;
        if (fork() == 0) {
            alarm(60);
            use_handles();
            if (i % 2)
                fail();
            exit(0);
        }
        wait(&status);
        EXPECT(0, status);
    }
}

static void forking(void) {
    run_threads(true, fork_children);
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {SCENARIO(healthy), SCENARIO(failing),
                                                SCENARIO(forking)};
    RUN_SCENARIO(scenarios, argc, argv);
}
