// Built with PTX but no machine code for this GPU, this needs the driver's compiler. That fails if
// the PTX is newer than the driver, or the compiler is turned off or missing.
#include "common.h"

template <typename T> __global__ void fill(T *values, T value) {
    values[threadIdx.x] = value;
}

int main() {
    float *values;
    CHECK(cudaMalloc(&values, 32 * sizeof *values));
    fill<<<1, 32>>>(values, 1.0F);
    CHECK(cudaGetLastError());
    CHECK(cudaDeviceSynchronize());
    puts("done");
}
