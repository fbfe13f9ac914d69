// Tests that expect errors, tests that fail, and an innocent one after them.
#include <gtest/gtest.h>

__global__ void fill(float *values) {
    values[threadIdx.x] = 1; // NOLINT(clang-analyzer-core.NullDereference): a fault under test
}

static cudaError_t launch(int threads) {
    float *values;
    cudaMalloc(&values, 1 << 20);
    fill<<<1, threads>>>(values);
    return cudaGetLastError();
}

TEST(Negative, HugeBlock) {
    EXPECT_NE(launch(4096), cudaSuccess);
}

TEST(Negative, HugeAllocation) {
    void *block;
    EXPECT_EQ(cudaMalloc(&block, 1UL << 45), cudaErrorMemoryAllocation);
    cudaGetLastError();
}

TEST(Broken, WideBlock) {
    EXPECT_EQ(launch(2048), cudaSuccess);
}

TEST(Broken, BadFree) {
    int host;
    EXPECT_EQ(cudaFree(&host), cudaSuccess);
    cudaGetLastError();
}

TEST(Later, Innocent) {
    EXPECT_EQ(launch(32), cudaSuccess);
}

TEST(DISABLED_Sloppy, ProbesThenForgets) {
    EXPECT_NE(launch(2048), cudaSuccess);
    fill<<<1, 2048>>>(nullptr);
    EXPECT_EQ(cudaDeviceSynchronize(), cudaSuccess);
}

TEST(DISABLED_SameName, Launches) {
    bool has_failed = launch(getenv("WIDE") ? 2048 : 32) != cudaSuccess;
    if (has_failed && getenv("DIES"))
        exit(1);
    if (has_failed && system(getenv("MEANWHILE")))
        abort();
    EXPECT_FALSE(has_failed);
}

TEST(DISABLED_LaunchDeathTest, Exits) {
    EXPECT_EXIT(exit(launch(2048) ? 3 : 0), testing::ExitedWithCode(3), "");
}

TEST(DISABLED_Faulting, WritesToNull) {
    fill<<<1, 32>>>(nullptr);
    EXPECT_EQ(cudaDeviceSynchronize(), cudaSuccess);
}
