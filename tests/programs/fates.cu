// Failures that healthy programs also cause. With --fixed the program handles each, and with
// --then-fail it later ends badly for a reason of its own.
#include <assert.h>
#include <cuda.h>
#include <signal.h>
#include <unistd.h>

#include "scenarios.h"

__global__ void fill(float *values) {
    values[threadIdx.x] = 1;
}

static float *allocate() {
    float *values;
    CHECK(cudaMalloc(&values, 4096));
    return values;
}

static bool has(const char *option) {
    for (char **argument = scenario_arguments; *argument; argument++)
        if (!strcmp(*argument, option))
            return true;
    return false;
}

static void go_on(float *values) {
    fill<<<1, 32>>>(values);
    CHECK(cudaGetLastError());
    CHECK(cudaDeviceSynchronize());
    if (has("--then-fail"))
        exit(5);
}

static void give_up() {
    fflush(stdout);
    assert(!has("--assert"));
    if (has("--abort"))
        abort();
    if (has("--kill"))
        raise(SIGKILL);
    has("--quick-exit") ? _exit(1) : exit(1);
}

static void registered_twice() {
    static char buffer[32 << 10];
    float *values = allocate();
    CHECK(cudaHostRegister(buffer, sizeof buffer, 0));
    if (cudaHostRegister(buffer, sizeof buffer, 0) && !fixed())
        give_up();
    cudaGetLastError();
    go_on(values);
}

static void fabric_handle() {
    float *values = allocate();
    CUmemGenericAllocationHandle handle;
    CUmemAllocationProp memory = {};
    memory.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    memory.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    memory.requestedHandleTypes = (CUmemAllocationHandleType)8;
    if (cuMemCreate(&handle, 2 << 20, &memory, 0) && !fixed())
        give_up();
    memory.requestedHandleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
    CHECK(cuMemCreate(&handle, 2 << 20, &memory, 0));
    go_on(values);
}

static void newer_attribute() {
    float *values = allocate();
    int value;
    if (cuDeviceGetAttribute(&value, (CUdevice_attribute)250, 0) && !fixed())
        give_up();
    go_on(values);
}

static void shared_memory_probe() {
    float *values = allocate();
    EXPECT(cudaErrorInvalidValue,
           cudaFuncSetAttribute(fill, cudaFuncAttributeMaxDynamicSharedMemorySize, 1 << 20));
    if (fixed())
        cudaGetLastError();
    go_on(values);
}

static cudaGraph_t capture(cudaStream_t stream, float *values, int launches) {
    cudaGraph_t graph;
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (int i = 0; i < launches; i++)
        fill<<<1, 32, 0, stream>>>(values);
    CHECK(cudaStreamEndCapture(stream, &graph));
    return graph;
}

static void graph_update() {
    float *values = allocate();
    cudaStream_t stream;
    cudaGraphExec_t step;
    cudaGraphExecUpdateResultInfo result;
    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaGraphInstantiateWithFlags(&step, capture(stream, values, 1), 0));
    EXPECT(cudaErrorGraphExecUpdateFailure,
           cudaGraphExecUpdate(step, capture(stream, values, 2), &result));
    if (fixed())
        cudaGetLastError();
    go_on(values);
}

static void destroy_null_event() {
    float *values = allocate();
    cudaEventDestroy(nullptr);
    go_on(values);
}

static struct flusher {
    bool is_in_use = false; // NOLINT(misc-non-private-member-variables-in-classes)
    ~flusher() {
        if (is_in_use && cudaDeviceSynchronize() && !fixed())
            give_up();
    }
} flusher;

static void static_destructor() {
    flusher.is_in_use = true;
    go_on(allocate());
}

int main(int argc, char **argv) {
    static const scenario scenarios[] = {SCENARIO(registered_twice),  SCENARIO(fabric_handle),
                                         SCENARIO(newer_attribute),   SCENARIO(shared_memory_probe),
                                         SCENARIO(graph_update),      SCENARIO(static_destructor),
                                         SCENARIO(destroy_null_event)};
    RUN_SCENARIO(scenarios, argc, argv);
}
