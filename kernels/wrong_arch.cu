// Built for another GPU, this exits with 0 and a wrong sum: nobody checks the launch.
// The fix is to build it for this GPU.
#include "common.h"

__global__ void add_one(int *values) {
    values[threadIdx.x] += 1;
}

static int sum_after_adding() {
    int values[32] = {};
    int *on_gpu;
    CHECK(cudaMalloc(&on_gpu, sizeof values));
    CHECK(cudaMemcpy(on_gpu, values, sizeof values, cudaMemcpyHostToDevice));
    add_one<<<1, 32>>>(on_gpu);
    CHECK(cudaMemcpy(values, on_gpu, sizeof values, cudaMemcpyDeviceToHost));
    int sum = 0;
    for (int value : values)
        sum += value;
    return sum;
}

int main() {
    printf("sum = %d, expected 32\n", sum_after_adding());
}
