// Pointers that CUDA refuses.
#include "scenarios.h"

static char host[8192];

static char *allocate(size_t size) {
    char *block;
    CHECK(cudaMalloc(&block, size));
    return block;
}

static void free_in_middle() {
    char *block = allocate(4096);
    CHECK(cudaFree(fixed() ? block : block + 256));
}

static void free_of_host_memory() {
    char *block = allocate(4096);
    CHECK(cudaFree(fixed() ? block : host));
}

static void free_of_pinned_memory() {
    void *pinned;
    CHECK(cudaMallocHost(&pinned, 4096));
    CHECK(fixed() ? cudaFreeHost(pinned) : cudaFree(pinned));
}

static void copy_past_end() {
    char *block = allocate(4096);
    CHECK(cudaMemcpy(block + 1024, host, fixed() ? 3072 : 4096, cudaMemcpyHostToDevice));
}

static void fill_past_end() {
    CHECK(cudaMemset(allocate(4096), 0, fixed() ? 4096 : 16384));
}

static void copy_from_freed() {
    char *block = allocate(4096);
    if (!fixed())
        CHECK(cudaFree(block));
    CHECK(cudaMemcpy(host, block, 4096, cudaMemcpyDeviceToHost));
}

static void copy_to_host_pointer() {
    char *block = allocate(4096);
    CHECK(cudaMemcpy(fixed() ? block : host + 4096, host, 4096, cudaMemcpyHostToDevice));
}

static void copy_to_null() {
    char *block = allocate(4096);
    CHECK(cudaMemcpy(fixed() ? block : nullptr, host, 4096, cudaMemcpyHostToDevice));
}

static void copy_in_wrong_direction() {
    char *block = allocate(4096);
    CHECK(cudaMemcpy(host, block, 4096, fixed() ? cudaMemcpyDefault : cudaMemcpyHostToDevice));
}

static void free_after_reset() {
    char *block = allocate(4096);
    if (fixed())
        CHECK(cudaFree(block));
    CHECK(cudaDeviceReset());
    if (!fixed())
        CHECK(cudaFree(block));
}

static void share_managed_memory() {
    void *block = allocate(4096);
    cudaIpcMemHandle_t handle;
    if (!fixed())
        CHECK(cudaMallocManaged(&block, 4096));
    CHECK(cudaIpcGetMemHandle(&handle, block));
}

static void share_pool_memory() {
    void *block = allocate(4096);
    cudaIpcMemHandle_t handle;
    if (!fixed())
        CHECK(cudaMallocAsync(&block, 4096, nullptr));
    CHECK(cudaIpcGetMemHandle(&handle, block));
}

static void copy_of_unknown_kind() {
    CHECK(cudaMemcpy(allocate(4096), host, 4096, (cudaMemcpyKind)7));
}

int main(int argc, char **argv) {
    static const scenario scenarios[] = {
        SCENARIO(free_in_middle),          SCENARIO(free_of_host_memory),
        SCENARIO(free_of_pinned_memory),   SCENARIO(copy_past_end),
        SCENARIO(fill_past_end),           SCENARIO(copy_from_freed),
        SCENARIO(copy_to_host_pointer),    SCENARIO(copy_to_null),
        SCENARIO(copy_in_wrong_direction), SCENARIO(free_after_reset),
        SCENARIO(share_managed_memory),    SCENARIO(share_pool_memory),
        SCENARIO(copy_of_unknown_kind),
    };
    RUN_SCENARIO(scenarios, argc, argv);
}
