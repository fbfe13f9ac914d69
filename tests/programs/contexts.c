/* Handles across contexts, and after their death. Handles are made in A; then B is current. */
#include "driver_api.h"
#include "scenarios.h"

static const char ptx[] = ".version 7.0\n.target sm_52\n.address_size 64\n"
                          ".visible .entry nothing() { ret; }\n";

static struct side {
    CUcontext context;
    CUstream stream;
    CUevent event;
    CUmodule module;
    CUfunction function;
    CUdeviceptr memory;
} a, b;

static void make_side(struct side *side) {
    side->context = create_context(0);
    CHECK(cuStreamCreate(&side->stream, 0));
    CHECK(cuEventCreate(&side->event, 0));
    CHECK(cuModuleLoadData(&side->module, ptx));
    CHECK(cuModuleGetFunction(&side->function, side->module, "nothing"));
    CHECK(cuMemAlloc(&side->memory, 256));
}

static void make_both(void) {
    CHECK(cuInit(0));
    make_side(&a);
    make_side(&b);
}

static CUresult launch(CUfunction function, CUstream stream) {
    return cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, NULL, NULL);
}

static void legal(void) {
    char bytes[256] = "";
    make_both();
    CHECK(cuEventRecord(a.event, a.stream));
    CHECK(cuStreamWaitEvent(b.stream, a.event, 0));
    CHECK(launch(a.function, a.stream));
    CHECK(cuMemcpyHtoD(a.memory, bytes, sizeof bytes));
    CHECK(cuStreamSynchronize(a.stream));
    CHECK(cuEventSynchronize(a.event));
    CHECK(cuMemFree(a.memory));
    CHECK(cuCtxSetCurrent(NULL));
    CHECK(cuCtxSetCurrent(NULL));
    CHECK(cuEventRecord(b.event, b.stream));
}

static void reused_addresses(void) {
    CHECK(cuInit(0));
    for (int i = 0; i < 3; i++) {
        make_side(&a);
        CHECK(cuEventDestroy(a.event));
        CHECK(cuEventCreate(&a.event, 0));
        CHECK(cuEventRecord(a.event, a.stream));
        CHECK(cuModuleUnload(a.module));
        CHECK(cuModuleLoadData(&a.module, ptx));
        CHECK(cuModuleGetFunction(&a.function, a.module, "nothing"));
        CHECK(launch(a.function, a.stream));
        CHECK(cuCtxDestroy(a.context));
    }
}

static void event_on_other_stream(void) {
    make_both();
    CHECK(cuEventRecord(b.event, a.stream));
}

static void launch_on_default_stream(void) {
    make_both();
    CHECK(launch(a.function, NULL));
}

static void launch_ex_on_other_stream(void) {
    make_both();
    CUlaunchConfig config = {1, 1, 1, 1, 1, 1, 0, b.stream, NULL, 0};
    CHECK(cuLaunchKernelEx(&config, a.function, NULL, NULL));
}

static void cooperative_on_other_stream(void) {
    make_both();
    CHECK(cuLaunchCooperativeKernel(a.function, 1, 1, 1, 1, 1, 1, 0, b.stream, NULL));
}

static void time_across(void) {
    float milliseconds;
    make_both();
    CHECK(cuEventRecord(a.event, a.stream));
    CHECK(cuEventRecord(b.event, b.stream));
    CHECK(cuEventSynchronize(a.event));
    CHECK(cuEventSynchronize(b.event));
    CHECK(cuEventElapsedTime(&milliseconds, a.event, b.event));
}

static void never_recorded(void) {
    float milliseconds;
    make_both();
    CHECK(cuEventRecord(b.event, NULL));
    CHECK(cuEventSynchronize(b.event));
    CHECK(cuEventElapsedTime(&milliseconds, a.event, b.event));
}

static void null_event(void) {
    make_both();
    CHECK(cuEventRecord(NULL, NULL));
}

static void popped(void) {
    CHECK(cuInit(0));
    make_side(&a);
    CHECK(cuCtxPopCurrent(NULL));
    CHECK(cuMemAlloc(&a.memory, 256));
}

static void never_initialized(void) {
    CHECK(cuMemAlloc(&a.memory, 256));
}

static void destroyed_event(void) {
    make_both();
    CHECK(cuEventDestroy(b.event));
    CHECK(cuEventRecord(b.event, b.stream));
}

static void stream_of_destroyed_context(void) {
    make_both();
    CHECK(cuCtxDestroy(a.context));
    CHECK(cuStreamSynchronize(a.stream));
}

static void function_of_unloaded_module(void) {
    make_both();
    CHECK(cuModuleUnload(b.module));
    CHECK(launch(b.function, NULL));
}

static void allocation_after_reset(void) {
    CHECK(cuInit(0));
    CHECK(cuDevicePrimaryCtxRetain(&a.context, 0));
    CHECK(cuCtxSetCurrent(a.context));
    CHECK(cuDevicePrimaryCtxReset(0));
    CHECK(cuMemAlloc(&a.memory, 256));
}

static void zero_bytes(void) {
    make_both();
    CHECK(cuMemAlloc(&a.memory, 0));
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {
        SCENARIO(legal),
        SCENARIO(reused_addresses),
        SCENARIO(event_on_other_stream),
        SCENARIO(launch_on_default_stream),
        SCENARIO(launch_ex_on_other_stream),
        SCENARIO(cooperative_on_other_stream),
        SCENARIO(time_across),
        SCENARIO(never_recorded),
        SCENARIO(null_event),
        SCENARIO(popped),
        SCENARIO(never_initialized),
        SCENARIO(destroyed_event),
        SCENARIO(stream_of_destroyed_context),
        SCENARIO(function_of_unloaded_module),
        SCENARIO(allocation_after_reset),
        SCENARIO(zero_bytes),
    };
    RUN_SCENARIO(scenarios, argc, argv);
}
