// A helper allocates during a graph capture and ignores the error. The capture's end then fails.
#include "common.h"

__global__ void step() {
}

static void *make_workspace() {
    void *workspace = nullptr;
    cudaMalloc(&workspace, 1024);
    return workspace;
}

int main(int argc, char **argv) {
    cudaStream_t stream;
    cudaGraph_t graph;
    CHECK(cudaStreamCreate(&stream));
    void *workspace = has_option(argc, argv, "--fixed") ? make_workspace() : nullptr;
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    step<<<1, 1, 0, stream>>>();
    if (!workspace)
        make_workspace();
    CHECK(cudaStreamEndCapture(stream, &graph));
    puts("done");
}
