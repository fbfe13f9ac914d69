// The last kernel writes to freed memory. The copy after it gets the error.
#include "common.h"

__global__ void prepare(float *values) {
    values[threadIdx.x] = 1;
}

__global__ void scale(float *values, float factor) {
    values[threadIdx.x] *= factor;
}

int main(int argc, char **argv) {
    float *values;
    float *scratch;
    float first;
    CHECK(cudaMalloc(&values, 64 << 20));
    CHECK(cudaMalloc(&scratch, 64 << 20));
    prepare<<<1, 32>>>(scratch);
    scale<<<1, 32>>>(scratch, 1);
    CHECK(cudaDeviceSynchronize());
    if (!has_option(argc, argv, "--fixed"))
        CHECK(cudaFree(scratch));

    prepare<<<1, 32>>>(values);
    scale<<<1, 32>>>(scratch, 2);
    CHECK(cudaMemcpy(&first, values, sizeof first, cudaMemcpyDeviceToHost));
    puts("done");
}
