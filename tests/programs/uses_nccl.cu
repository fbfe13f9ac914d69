// Starts the stand-in for NCCL, then launches a kernel of its own and checks nothing.
#include "common.h"

void start_nccl();

__global__ void train() {
}

int main() {
    start_nccl();
    train<<<1, 1>>>();
    CHECK(cudaDeviceSynchronize());
    puts("done");
}
