// The library that garbage_size.cu calls.
#include "common.h"

namespace solver {
__global__ void count(size_t *result) {
    *result = 1000;
}
} // namespace solver

size_t count_matches() {
    size_t result = 0x7f3a5c2e9d10; // stands for whatever the memory held before
    size_t *on_gpu;
    CHECK(cudaMalloc(&on_gpu, sizeof result));
    CHECK(cudaMemcpy(on_gpu, &result, sizeof result, cudaMemcpyHostToDevice));
    solver::count<<<1, 1>>>(on_gpu);
    CHECK(cudaMemcpy(&result, on_gpu, sizeof result, cudaMemcpyDeviceToHost));
    return result;
}
