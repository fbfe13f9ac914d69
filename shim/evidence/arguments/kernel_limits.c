#include "evidence/arguments/kernel_limits.h"

#include "base/per_thread.h"
#include "record/resources/handles.h"

/* A loop of failing launches asks again and again, so the last answer is kept. */
struct device_limits device_limits(const struct gpu *gpu) {
    static THREAD_LOCAL const struct gpu *asked;
    static THREAD_LOCAL struct device_limits limits;
    if (asked && asked == gpu && limits.threads)
        return limits;
#define LIMIT(name) driver_device_attribute(gpu->ordinal, CU_DEVICE_ATTRIBUTE_##name)
    asked = gpu;
    limits = (struct device_limits){
        .grid = {LIMIT(MAX_GRID_DIM_X), LIMIT(MAX_GRID_DIM_Y), LIMIT(MAX_GRID_DIM_Z)},
        .block = {LIMIT(MAX_BLOCK_DIM_X), LIMIT(MAX_BLOCK_DIM_Y), LIMIT(MAX_BLOCK_DIM_Z)},
        .threads = LIMIT(MAX_THREADS_PER_BLOCK),
        .registers = LIMIT(MAX_REGISTERS_PER_BLOCK),
        .shared = LIMIT(MAX_SHARED_MEMORY_PER_BLOCK),
        .shared_with_opt_in = LIMIT(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
        .processors = LIMIT(MULTIPROCESSOR_COUNT),
        .threads_per_processor = LIMIT(MAX_THREADS_PER_MULTIPROCESSOR)};
    limits.shared_with_opt_in = MAX(limits.shared_with_opt_in, limits.shared);
    if (driver_version() >= FIRST_WITH_KERNEL_MODES)
        limits.oversized_shared = driver_device_attribute(
            gpu->ordinal, (CUdevice_attribute)DEVICE_ATTRIBUTE_OVERSIZED_SHARED);
    return limits;
}

struct kernel_limits kernel_limits(const struct inquiry *inquiry) {
    struct handle function;
    if (!inquiry->gpu ||
        !handles_find(HANDLE_FUNCTION, call_word(inquiry->call, ARG_FUNCTION), NULL, &function))
        return (struct kernel_limits){0};
    struct kernel kernel = {function.value, function.flags & HANDLE_IS_KERNEL};
#define ATTRIBUTE(name)                                                                            \
    driver_kernel_attribute(kernel, inquiry->gpu->ordinal, CU_FUNC_ATTRIBUTE_##name)
    struct kernel_limits limits = {.threads = ATTRIBUTE(MAX_THREADS_PER_BLOCK),
                                   .dynamic_shared = ATTRIBUTE(MAX_DYNAMIC_SHARED_SIZE_BYTES),
                                   .registers = ATTRIBUTE(NUM_REGS),
                                   .static_shared = ATTRIBUTE(SHARED_SIZE_BYTES),
                                   .stack = ATTRIBUTE(LOCAL_SIZE_BYTES),
                                   .allows_large_clusters =
                                       ATTRIBUTE(NON_PORTABLE_CLUSTER_SIZE_ALLOWED),
                                   .cluster.x = ATTRIBUTE(REQUIRED_CLUSTER_WIDTH)};
    limits.is_known = limits.threads > 0;
    if (driver_version() >= FIRST_WITH_KERNEL_MODES)
        limits.shared_mode = driver_kernel_attribute(
            kernel, inquiry->gpu->ordinal, (CUfunction_attribute)KERNEL_ATTRIBUTE_SHARED_MODE);
    if (limits.cluster.x) {
        limits.cluster.y = ATTRIBUTE(REQUIRED_CLUSTER_HEIGHT);
        limits.cluster.z = ATTRIBUTE(REQUIRED_CLUSTER_DEPTH);
    }
    return limits;
}
