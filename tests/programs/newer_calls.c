/* Functions and attributes that have joined older ones, which gpushim must follow just as well.
 * Those that CUDA 13.0's headers lack are looked up. The lines that a report must name end in a
 * marker. */
#include <dlfcn.h>
#include <unistd.h>

#include "driver_api.h"
#include "scenarios.h"

static CUstream stream;

static void start(void) {
    CHECK(cuInit(0));
    create_context(0);
    CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
}

static void *find(const char *name) {
    return dlsym(dlopen("libcuda.so.1", RTLD_NOW), name);
}

static void stay(void *unused) {
    sleep(60);
}

static void host_function(void) {
    start();
    CUresult (*launch)(CUstream, CUhostFn, void *, unsigned) = find("cuLaunchHostFunc_v2");
    alarm(3);
    CHECK(launch(stream, stay, NULL, 0)); /* host_function */
    CHECK(cuCtxSynchronize());
}

static void recapture(void) {
    CUgraph graph;
    start();
    CUresult (*begin)(CUstream, int, CUgraph, void *, void *) =
        find("cuStreamBeginRecaptureToGraph");
    CHECK(cuGraphCreate(&graph, 0));
    CHECK(begin(stream, CU_STREAM_CAPTURE_MODE_GLOBAL, graph, NULL, NULL)); /* recapture */
    CHECK(cuStreamQuery(stream));
}

static void copy(void) {
    CUdeviceptr small, large;
    char attributes[64] = {CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
    start();
    CUresult (*copy_with)(CUdeviceptr, CUdeviceptr, size_t, void *, CUstream) =
        find("cuMemcpyWithAttributesAsync");
    CHECK(cuMemAlloc(&small, 4096)); /* copy */
    CHECK(cuMemAlloc(&large, 8192));
    CHECK(copy_with(small, large, 8192, attributes, stream));
}

static void graph_memory(void) {
    CUgraph graph;
    CUgraphNode node;
    CUgraphExec executable;
    CUgraphNodeParams wanted = {.type = CU_GRAPH_NODE_TYPE_MEM_ALLOC};
    wanted.alloc.poolProps.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
    wanted.alloc.poolProps.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    wanted.alloc.bytesize = 4096;
    start();
    CHECK(cuGraphCreate(&graph, 0));
    CHECK(cuGraphAddNode(&node, graph, NULL, NULL, 0, &wanted)); /* graph_memory */
    CHECK(cuGraphInstantiate(&executable, graph, 0));
    CHECK(cuGraphLaunch(executable, stream));
    CHECK(cuStreamSynchronize(stream));
    CHECK(cuMemsetD8(wanted.alloc.dptr, 0, (size_t)1 << 30));
}

/* From CUDA 13.2 on, attribute 18 with the value 2 stands in for the kernel's opt-in. */
static void shared_mode(void) {
    static const char ptx[] = ".version 7.0\n.target sm_52\n.address_size 64\n"
                              ".visible .entry nothing() { ret; }\n";
    CUmodule module;
    CUfunction kernel;
    CUlaunchAttribute mode = {.id = (CUlaunchAttributeID)18, .value.pad = {2}};
    start();
    CHECK(cuModuleLoadData(&module, ptx));
    CHECK(cuModuleGetFunction(&kernel, module, "nothing"));
    CUlaunchConfig config = {1, 1, 1, 1, 1, 1, 60000, stream, &mode, 1};
    CHECK(cuLaunchKernelEx(&config, kernel, NULL, NULL));
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {
        SCENARIO(host_function), SCENARIO(recapture),   SCENARIO(copy),
        SCENARIO(graph_memory),  SCENARIO(shared_mode),
    };
    RUN_SCENARIO(scenarios, argc, argv);
}
