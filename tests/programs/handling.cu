// Each scenario meets an error and exits with 0. Only some of them have handled it.
#include "scenarios.h"

__constant__ float weights[16];

__global__ void fill(float *values) {
    values[threadIdx.x] = weights[0];
}

__global__ void zero(float *values) {
    values[threadIdx.x] = 0;
}

static float *allocate() {
    float *values;
    CHECK(cudaMalloc(&values, 16384));
    return values;
}

static void unchecked_launch() {
    fill<<<1, 2048>>>(allocate());
    CHECK(cudaDeviceSynchronize());
}

static void cleared_after_another_launch() {
    float *values = allocate();
    fill<<<1, 2048>>>(values);
    fill<<<1, 32>>>(values);
    cudaGetLastError();
    CHECK(cudaDeviceSynchronize());
}

static void cleared_after_a_copy() {
    float *values = allocate();
    float result;
    fill<<<1, 2048>>>(values);
    CHECK(cudaMemcpy(&result, values, sizeof result, cudaMemcpyDeviceToHost));
    cudaGetLastError();
    CHECK(cudaDeviceSynchronize());
}

static void only_peeked() {
    fill<<<1, 2048>>>(allocate());
    cudaPeekAtLastError();
    CHECK(cudaDeviceSynchronize());
}

static void probe(float *values) {
    fill<<<1, 2048>>>(values);
    EXPECT(true, cudaGetLastError() != cudaSuccess);
}

static void probed_then_unchecked() {
    probe(allocate());
    unchecked_launch();
}

static void missed_then_probed() {
    cleared_after_another_launch();
    probe(allocate());
}

__attribute__((noinline)) static cudaError_t release(float *values) {
    return cudaFree(values);
}

static void checked_then_ignored() {
    float *inside = allocate() + 1;
    EXPECT(cudaErrorInvalidValue, release(inside));
    release(inside);
    CHECK(cudaDeviceSynchronize());
}

/* As a runner does that keeps its tests in one process. */
static void sloppy_test_and_another() {
    setenv("GPUSHIM_TEST", "sloppy", true);
    checked_then_ignored();
    setenv("GPUSHIM_TEST", "next", true);
}

static void one_check_for_two_launches() {
    float *values = allocate();
    fill<<<1, 2048>>>(values);
    zero<<<1, 2048>>>(values);
    EXPECT(true, cudaGetLastError() != cudaSuccess);
}

static void ignored_result() {
    cudaFree(allocate() + 1);
    CHECK(cudaDeviceSynchronize());
}

static void oversized_symbol() {
    float host[32] = {};
    allocate();
    cudaMemcpyToSymbol(weights, host, sizeof host);
    CHECK(cudaDeviceSynchronize());
}

static void expected_error() {
    EXPECT(cudaErrorInvalidValue, cudaFree(allocate() + 1));
}

static void shrinks_until_it_fits() {
    void *block;
    for (size_t size = 1UL << 40; cudaMalloc(&block, size) != cudaSuccess; size >>= 20)
        cudaGetLastError();
}

static void tunes_the_block() {
    float *values = allocate();
    int best = 0;
    for (int threads = 512; threads <= 4096; threads *= 2) {
        fill<<<1, threads>>>(values);
        if (cudaGetLastError() == cudaSuccess)
            best = threads;
    }
    EXPECT(1024, best);
}

int main(int argc, char **argv) {
    static const scenario scenarios[] = {SCENARIO(unchecked_launch),
                                         SCENARIO(cleared_after_another_launch),
                                         SCENARIO(ignored_result),
                                         SCENARIO(oversized_symbol),
                                         SCENARIO(expected_error),
                                         SCENARIO(shrinks_until_it_fits),
                                         SCENARIO(tunes_the_block),
                                         SCENARIO(cleared_after_a_copy),
                                         SCENARIO(only_peeked),
                                         SCENARIO(probed_then_unchecked),
                                         SCENARIO(missed_then_probed),
                                         SCENARIO(checked_then_ignored),
                                         SCENARIO(sloppy_test_and_another),
                                         SCENARIO(one_check_for_two_launches)};
    RUN_SCENARIO(scenarios, argc, argv);
}
