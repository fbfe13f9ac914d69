// An empty input makes a grid of zero blocks.
#include "common.h"

__global__ void clear(float *values, int count) {
    int index = (int)(blockIdx.x * blockDim.x + threadIdx.x);
    if (index < count)
        values[index] = 0;
}

int main(int argc, char **argv) {
    int count = 0;
    if (count > 0 || !has_option(argc, argv, "--fixed"))
        clear<<<(count + 255) / 256, 256>>>(nullptr, count);
    CHECK(cudaGetLastError());
    puts("done");
}
