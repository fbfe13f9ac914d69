/* Each scenario fills one of gpushim's tables ten times over, and then fails in a way whose report
 * needs that table. The lines that a report must name end in a marker comment. */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "driver_api.h"
#include "scenarios.h"

static const char ptx[] = ".version 7.0\n.target sm_52\n.address_size 64\n"
                          ".visible .entry nothing() { ret; }\n"
                          ".visible .entry spin(.param .u64 flag) { ret; }\n"
                          ".visible .entry traps(.param .u32 unused) { trap; }\n";
static CUcontext context;
static CUmodule module;
static CUfunction nothing, spin, traps;
static int one = 1;

static void start(void) {
    CHECK(cuInit(0));
    context = create_context(0);
    CHECK(cuModuleLoadData(&module, ptx));
    CHECK(cuModuleGetFunction(&nothing, module, "nothing"));
    CHECK(cuModuleGetFunction(&spin, module, "spin"));
    CHECK(cuModuleGetFunction(&traps, module, "traps"));
}

static CUresult launch(CUfunction kernel, CUstream stream, void *argument) {
    return cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, &argument, NULL);
}

static void fault(void) {
    CHECK(cuLaunchKernel(traps, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&one}, NULL)); /* FAULT */
    EXPECT(CUDA_ERROR_LAUNCH_FAILED, cuCtxSynchronize());
}

static void free_twice(void) {
    CUdeviceptr memory;
    CHECK(cuMemAlloc(&memory, 8192)); /* ALLOCATED */
    CHECK(cuMemFree(memory));         /* FREED */
    CHECK(cuMemFree(memory));
}

static void in_thread(void *(*work)(void *), void *argument) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, work, argument));
    pthread_join(thread, NULL);
}

/* Calls `work` from a call stack that is different for each path below 8 to the power `depth`. */
static void along(unsigned path, int depth, void (*work)(void)) { /* NOLINT(misc-no-recursion) */
    static volatile unsigned last;
#define BRANCH(digit)                                                                              \
    if (depth && path % 8 == (digit)) {                                                            \
        along(path / 8, depth - 1, work);                                                          \
        last = (digit);                                                                            \
    }
    BRANCH(0) BRANCH(1) BRANCH(2) BRANCH(3) BRANCH(4) BRANCH(5) BRANCH(6) BRANCH(7);
    if (!depth)
        work();
}

static void causes(void) {
    CUfunction absent;
    char name[16];
    start();
    for (int i = 0; i < 10240; i++) {
        snprintf(name, sizeof name, "optional%d", i);
        EXPECT(CUDA_ERROR_NOT_FOUND, cuModuleGetFunction(&absent, module, name));
    }
    fault();
}

static void *use_own_stream(void *unused) {
    CHECK(cuCtxSetCurrent(context));
    CHECK(launch(nothing, CU_STREAM_PER_THREAD, NULL));
    CHECK(cuStreamSynchronize(CU_STREAM_PER_THREAD));
    return NULL;
}

static void per_thread_streams(void) {
    start();
    for (int i = 0; i < 81920; i++)
        in_thread(use_own_stream, NULL);
    fault();
}

static void streams(void) {
    CUstream stream;
    start();
    for (int i = 0; i < 81920; i++) {
        CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
        CHECK(launch(nothing, stream, NULL));
        CHECK(cuStreamSynchronize(stream));
        CHECK(cuStreamDestroy(stream));
    }
    fault();
}

static void launch_nothing(void) {
    CHECK(launch(nothing, NULL, NULL));
}

static void launches(void) {
    start();
    for (unsigned i = 0; i < 655360; i++)
        along(i, 7, launch_nothing);
    CHECK(cuCtxSynchronize());
    fault();
}

/* This file is also built as the plug-in. */
void plug_in_launches(CUfunction kernel);
void plug_in_launches(CUfunction kernel) {
    CHECK(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&one}, NULL)); /* PLUG_IN */
}

static void plug_ins(void) {
    start();
    for (int left = 40960; left >= 0; left--) {
        void *library = dlopen("./libplug_in.so", RTLD_NOW);
        void (*plug_in)(CUfunction) = (void (*)(CUfunction))dlsym(library, "plug_in_launches");
        plug_in(left ? nothing : traps);
        EXPECT(left ? CUDA_SUCCESS : CUDA_ERROR_LAUNCH_FAILED, cuCtxSynchronize());
        dlclose(library);
    }
}

static void allocate_and_free(void) {
    CUdeviceptr memory;
    CHECK(cuMemAlloc(&memory, 256));
    CHECK(cuMemFree(memory));
}

/* It fills the table of freed blocks too. */
static void call_stacks(void) {
    start();
    for (unsigned i = 0; i < 163840; i++)
        along(i, 6, allocate_and_free);
    free_twice();
}

static void dead_handles(void) {
    static CUevent events[40960];
    CUevent last;
    start();
    CHECK(cuEventCreate(&last, 0));
    for (size_t i = 0; i < sizeof events / sizeof(CUevent); i++)
        CHECK(cuEventCreate(&events[i], 0));
    for (size_t i = 0; i < sizeof events / sizeof(CUevent); i++)
        CHECK(cuEventDestroy(events[i]));
    CHECK(cuEventDestroy(last)); /* DESTROYED */
    EXPECT(true, cuEventRecord(last, NULL) != CUDA_SUCCESS);
}

static void contexts(void) {
    CUevent event;
    start();
    for (int i = 0; i < 2560; i++)
        CHECK(cuCtxDestroy(create_context(0)));
    create_context(0);
    CHECK(cuEventCreate(&event, 0)); /* OTHER_CONTEXT */
    CHECK(cuCtxSetCurrent(context));
    CHECK(cuEventRecord(event, NULL));
}

static void captures(void) {
    CUstream stream;
    start();
    for (int i = 0; i < 160; i++) {
        CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
        CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED));
    }
    CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED)); /* BEGUN */
    CHECK(cuStreamSynchronize(stream));
}

static CUgraphExec finish_graph(CUstream stream) {
    CUgraph graph;
    CUgraphExec instance;
    CHECK(cuStreamEndCapture(stream, &graph));
    CHECK(cuGraphInstantiate(&instance, graph, 0));
    return instance;
}

static void graphs(void) {
    CUstream stream;
    start();
    CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    for (int i = 0; i < 100; i++) {
        CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED));
        for (int node = 0; node < 20000; node++)
            CHECK(launch(nothing, stream, NULL));
        finish_graph(stream);
    }
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED));
    CHECK(launch(traps, stream, &one)); /* CAPTURED */
    setenv("SIM_FAULT", "719", 1); /* a simulated graph keeps no arguments of a kernel in PTX */
    CHECK(cuGraphLaunch(finish_graph(stream), stream));
    EXPECT(CUDA_ERROR_LAUNCH_FAILED, cuCtxSynchronize());
}

/* The text is gone by the time of the failure, so only gpushim's copy has the kernels' names. */
static void code(void) {
    enum {
        SIZE = 1 << 20
    };
    CUfunction absent;
    char *text = malloc(SIZE);
    start();
    for (int i = 0; i <= 320; i++) {
        memset(text, '\n', SIZE);
        snprintf(text + SIZE - 100, 100, ".entry kernel_%d() { ret; }\n", i);
        memcpy(text, ptx, sizeof ptx - 1);
        CHECK(cuModuleLoadData(&module, text));
    }
    memset(text, 0, SIZE);
    free(text);
    CHECK(cuModuleGetFunction(&absent, module, "kernal_320"));
}

/* gpushim knows XLA's pool by this name, and holds its failures. */
static CUresult like_BFCAllocator(size_t size) {
    CUdeviceptr memory;
    CUresult code = cuMemAlloc(&memory, size);
    return code ? code : cuMemFree(memory);
}

static void *run_out(void *gibibytes) {
    CHECK(cuCtxSetCurrent(context));
    EXPECT(CUDA_ERROR_OUT_OF_MEMORY, like_BFCAllocator((size_t)gibibytes << 30));
    return NULL;
}

static void *run_out_and_recover(void *unused) {
    run_out((void *)100);
    CHECK(like_BFCAllocator(256));
    return NULL;
}

static void failing_threads(void) {
    start();
    for (int i = 0; i < 2560; i++)
        in_thread(run_out, (void *)100);
    run_out((void *)123);
    exit(1);
}

static void recoveries(void) {
    start();
    for (long left = strtol(*scenario_arguments, NULL, 10); left >= 0; left--) {
        run_out(left ? (void *)100 : (void *)123);
        if (!left)
            exit(1);
        CHECK(like_BFCAllocator(256));
    }
}

static void unheld_recoveries(void) {
    CUdeviceptr memory;
    start();
    for (int i = 0; i < 100000; i++) {
        EXPECT(CUDA_ERROR_OUT_OF_MEMORY, cuMemAlloc(&memory, (size_t)100 << 30));
        allocate_and_free();
    }
}

static void other_thread_recovers(void) {
    start();
    run_out((void *)123);
    in_thread(run_out_and_recover, NULL);
    exit(1);
}

static unsigned wait_milliseconds = 350;

static void *release_soon(void *flag) {
    usleep(1000 * wait_milliseconds);
    *(volatile int *)flag = 1;
    return NULL;
}

static void wait_briefly(void) {
    CUstream stream;
    pthread_t releaser;
    int flag = 0;
    CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    CHECK(launch(spin, stream, &(int *){&flag}));
    pthread_create(&releaser, NULL, release_soon, &flag);
    CHECK(cuStreamSynchronize(stream));
    pthread_join(releaser, NULL);
}

static void *wait_in_ten_places(void *first) {
    CHECK(cuCtxSetCurrent(context));
    for (unsigned i = 0; i < 10; i++)
        along((unsigned)(size_t)first + i, 4, wait_briefly);
    return NULL;
}

static void *wait_once(void *unused) {
    CHECK(cuCtxSetCurrent(context));
    wait_briefly();
    return NULL;
}

/* Two threads block at one line, and only the first is released. */
static void one_of_two_returns(void) {
    pthread_t threads[2];
    start();
    for (int i = 0; i < 2; i++) {
        wait_milliseconds = i ? 20000 : 700;
        pthread_create(&threads[i], NULL, wait_once, NULL);
        usleep(150000);
    }
    sleep(4);
    raise(SIGKILL);
}

/* Prints the log's size after each round. */
static void healthy_waits(void) {
    pthread_t threads[16];
    struct stat log;
    start();
    wait_milliseconds = 5600;
    for (int round = 0; round < 3; round++) {
        for (int i = 0; i < 16; i++)
            pthread_create(&threads[i], NULL, wait_once, NULL);
        for (int i = 0; i < 16; i++)
            pthread_join(threads[i], NULL);
        CHECK(stat("log.jsonl", &log));
        printf("%ld\n", (long)log.st_size);
    }
}

static void do_nothing(void *unused) {
}

static void stay(void *unused) {
    sleep(20);
}

static void slow_waits(void) {
    pthread_t threads[64];
    start();
    for (size_t i = 0; i < 64; i++)
        pthread_create(&threads[i], NULL, wait_in_ten_places, (void *)(10 * i));
    for (int i = 0; i < 64; i++)
        pthread_join(threads[i], NULL);
    alarm(2);
    CHECK(launch(spin, NULL, &(int *){&(int){0}}));
    CHECK(cuCtxSynchronize()); /* BLOCKED */
}

static CUstream chosen;

static void queue_host_function(void) {
    CHECK(cuLaunchHostFunc(chosen, do_nothing, NULL));
}

static void host_functions(void) {
    CUstream several[64];
    start();
    for (unsigned i = 0; i < 40960; i++) {
        if (i < 64)
            CHECK(cuStreamCreate(&several[i], CU_STREAM_NON_BLOCKING));
        chosen = several[i % 64];
        along(i, 6, queue_host_function);
        if (i % 64 == 63)
            CHECK(cuCtxSynchronize());
    }
    alarm(2);
    CHECK(cuLaunchHostFunc(NULL, stay, NULL)); /* QUEUED */
    CHECK(cuCtxSynchronize());
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {
        SCENARIO(causes),
        SCENARIO(per_thread_streams),
        SCENARIO(streams),
        SCENARIO(launches),
        SCENARIO(plug_ins),
        SCENARIO(call_stacks),
        SCENARIO(dead_handles),
        SCENARIO(contexts),
        SCENARIO(captures),
        SCENARIO(graphs),
        SCENARIO(code),
        SCENARIO(failing_threads),
        SCENARIO(recoveries),
        SCENARIO(other_thread_recovers),
        SCENARIO(slow_waits),
        SCENARIO(host_functions),
        SCENARIO(healthy_waits),
        SCENARIO(unheld_recoveries),
        SCENARIO(one_of_two_returns),
    };
    RUN_SCENARIO(scenarios, argc, argv);
}
