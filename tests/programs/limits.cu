// Launches that break a limit.
#include "scenarios.h"

__global__ void plain() {
}

__global__ void __launch_bounds__(256) bounded() {
}

__global__ void tiled(float *out) {
    __shared__ volatile float tile[4096];
    tile[threadIdx.x] = 1;
    if (out)
        *out = tile[blockIdx.x];
}

__global__ void hungry(volatile float *values) {
    float kept[96];
    if (!values)
        return;
#pragma unroll
    for (int i = 0; i < 96; i++)
        kept[i] = values[i];
#pragma unroll
    for (int i = 0; i < 96; i++)
        values[i] = kept[95 - i];
}

__global__ void deep(int *out) {
    volatile int table[125000];
    table[threadIdx.x] = 1;
    if (out)
        *out = table[*out];
}

static void block_too_big() {
    plain<<<1, dim3(32, fixed() ? 32 : 64)>>>();
    CHECK(cudaGetLastError());
}

static void block_too_deep() {
    plain<<<1, dim3(1, 1, fixed() ? 64 : 128)>>>();
    CHECK(cudaGetLastError());
}

static void grid_too_tall() {
    plain<<<(fixed() ? dim3(70000, 1) : dim3(1, 70000)), 32>>>();
    CHECK(cudaGetLastError());
}

static void over_launch_bounds() {
    bounded<<<1, fixed() ? 256 : 512>>>();
    CHECK(cudaGetLastError());
}

static void too_many_registers() {
    hungry<<<1, fixed() ? 512 : 1024>>>(nullptr);
    CHECK(cudaGetLastError());
}

static cudaError_t allow_shared(int bytes) {
    return cudaFuncSetAttribute((const void *)tiled, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                bytes);
}

static void shared_needs_opt_in() {
    if (fixed())
        CHECK(allow_shared(40960));
    tiled<<<1, 32, 40960>>>(nullptr);
    CHECK(cudaGetLastError());
}

static void shared_too_large() {
    if (fixed())
        CHECK(allow_shared(216064));
    tiled<<<1, 32, fixed() ? 216064 : 220000>>>(nullptr);
    CHECK(cudaGetLastError());
}

static void opt_in_too_large() {
    CHECK(allow_shared(fixed() ? 216064 : 220000));
}

static void launch_clusters(unsigned blocks, unsigned per_cluster) {
    cudaLaunchAttribute cluster = {};
    cluster.id = cudaLaunchAttributeClusterDimension;
    cluster.val.clusterDim = {per_cluster, 1, 1};
    cudaLaunchConfig_t config = {dim3(blocks), dim3(32), 0, nullptr, &cluster, 1};
    CHECK(cudaLaunchKernelExC(&config, (const void *)plain, nullptr));
}

static void grid_splits_a_cluster() {
    launch_clusters(fixed() ? 8 : 6, 4);
}

static void cluster_too_large() {
    launch_clusters(32, fixed() ? 8 : 16);
}

static void cooperative_too_large() {
    CHECK(cudaLaunchCooperativeKernel((const void *)plain, dim3(fixed() ? 100 : 10000), dim3(1024),
                                      nullptr, 0, nullptr));
}

static void stack_too_large() {
    void *data;
    size_t available;
    size_t total;
    CHECK(cudaMemGetInfo(&available, &total));
    CHECK(cudaMalloc(&data, available - ((size_t)2 << 30)));
    if (fixed())
        plain<<<1, 1>>>();
    else
        deep<<<1, 1>>>(nullptr);
    CHECK(cudaGetLastError());
}

static void never_checked() {
    plain<<<1, 2048>>>();
    CHECK(cudaDeviceSynchronize());
}

int main(int argc, char **argv) {
    static const scenario scenarios[] = {
        SCENARIO(block_too_big),         SCENARIO(block_too_deep),
        SCENARIO(grid_too_tall),         SCENARIO(over_launch_bounds),
        SCENARIO(too_many_registers),    SCENARIO(shared_needs_opt_in),
        SCENARIO(shared_too_large),      SCENARIO(opt_in_too_large),
        SCENARIO(grid_splits_a_cluster), SCENARIO(cluster_too_large),
        SCENARIO(cooperative_too_large), SCENARIO(stack_too_large),
        SCENARIO(never_checked),
    };
    RUN_SCENARIO(scenarios, argc, argv);
}
