// Crashes on the host inside Thrust and cuBLAS.
#include <thrust/execution_policy.h>
#include <thrust/fill.h>

#include "scenarios.h"

extern "C" int cublasCreate_v2(void **handle);
extern "C" int cublasSetPointerMode_v2(void *handle, int mode);
extern "C" int cublasSscal_v2(void *handle, int n, const float *alpha, float *x, int step);

static float *on_gpu() {
    float *block;
    CHECK(cudaMalloc(&block, 4096));
    CHECK(cudaMemset(block, 0, 4096));
    return block;
}

static void thrust_on_raw_pointers() {
    float *values = on_gpu();
    if (fixed())
        thrust::fill(thrust::device, values, values + 100, 1.0F);
    else
        thrust::fill(values, values + 100, 1.0F);
}

static void scalar_on_gpu() {
    void *handle;
    EXPECT(0, cublasCreate_v2(&handle));
    EXPECT(0, cublasSetPointerMode_v2(handle, fixed()));
    EXPECT(0, cublasSscal_v2(handle, 100, on_gpu(), on_gpu(), 1));
    CHECK(cudaDeviceSynchronize());
}

int main(int argc, char **argv) {
    static const struct scenario scenarios[] = {SCENARIO(thrust_on_raw_pointers),
                                                SCENARIO(scalar_on_gpu)};
    RUN_SCENARIO(scenarios, argc, argv);
}
