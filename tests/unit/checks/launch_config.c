#include "checks/launch/launch_config.c" /* NOLINT(bugprone-suspicious-include) */
#include "unit.h"

/* On an H100, with the grid's length in y. */
#define LAUNCH(blocks, threads)                                                                    \
    .is_launch = true, .shape.grid = {1, blocks, 1}, .shape.block = {threads, 1, 1},               \
    .device = {{INT32_MAX, 65535, 65535}, {1024, 1024, 64}, 1024, 65536, 49152, 232448, 132, 2048}

TEST(each_limit_of_the_gpu_holds_up_to_its_last_value) {
    assert_rule(NO_RULE, LAUNCH(65535, 1024));
    assert_rule(EMPTY_GRID, LAUNCH(0, 32));
    assert_rule(EMPTY_BLOCK, LAUNCH(1, 0));
    assert_rule(TOO_MANY_THREADS, LAUNCH(1, 1025));
    assert_rule(SIDE_TOO_LONG + 4, LAUNCH(65536, 32));
    assert_rule(NO_RULE, LAUNCH(1, 32), .shape.shared = 232448);
    assert_rule(SHARED_TOO_LARGE, LAUNCH(1, 32), .shape.shared = 232449);
}

TEST(the_limits_of_a_kernel_are_told_apart) {
    assert_rule(TOO_MANY_REGISTERS, LAUNCH(1, 513),
                .kernel = {true, .threads = 512, .registers = 122});
    assert_rule(OVER_LAUNCH_BOUNDS, LAUNCH(1, 513),
                .kernel = {true, .threads = 512, .registers = 32});
    assert_rule(SHARED_NEEDS_OPT_IN, LAUNCH(1, 32), .shape.shared = 49152,
                .kernel = {true, .threads = 32, .dynamic_shared = 49152, .static_shared = 4});
    assert_rule(CLUSTER_SPLITS_GRID, LAUNCH(3, 32), .shape.cluster = {1, 2, 1});
    assert_rule(CLUSTER_TOO_LARGE, LAUNCH(16, 32), .code = CUDA_ERROR_INVALID_CLUSTER_SIZE,
                .shape.cluster = {1, 16, 1}, .kernel = {true, .threads = 32});
    assert_rule(NOT_RESIDENT, LAUNCH(265, 32), .blocks_per_processor = 2);
    assert_rule(NO_RULE, LAUNCH(264, 32), .blocks_per_processor = 2);
}

#define KERNEL .kernel.is_known = true, .kernel.threads = 32, .kernel.dynamic_shared = 49152

TEST(a_mode_for_shared_memory_replaces_the_opt_in) {
    assert_rule(SHARED_NEEDS_OPT_IN, LAUNCH(1, 32), KERNEL, .shape.shared = 60000);
    assert_rule(NO_RULE, LAUNCH(1, 32), KERNEL, .shape.shared = 60000,
                .shape.shared_mode = SIZE_MODE_NON_PORTABLE);
    assert_rule(NO_RULE, LAUNCH(1, 32), KERNEL, .shape.shared = 60000,
                .kernel.shared_mode = SIZE_MODE_NON_PORTABLE);
    assert_rule(SHARED_KEPT_PORTABLE, LAUNCH(1, 32), KERNEL, .shape.shared = 60000,
                .shape.shared_mode = SIZE_MODE_PORTABLE,
                .kernel.shared_mode = SIZE_MODE_NON_PORTABLE);
}

TEST(oversized_shared_memory_needs_its_mode) {
#define ASKS(bytes, mode)                                                                          \
    LAUNCH(1, 32), KERNEL, .device.oversized_shared = 300000, .shape.shared = (bytes),             \
                           .shape.shared_mode = (mode)
    assert_rule(SHARED_TOO_LARGE, ASKS(300000, SIZE_MODE_NON_PORTABLE));
    assert_rule(NO_RULE, ASKS(300000, SIZE_MODE_OVERSIZED));
    assert_rule(SHARED_TOO_LARGE, ASKS(300001, SIZE_MODE_PREFER_OVERSIZED));
    assert_rule(NO_RULE, ASKS(300001, SIZE_MODE_PREFER_OVERSIZED + 1));
}

TEST(a_mode_for_clusters_replaces_the_opt_in) {
#define LARGE_CLUSTERS                                                                             \
    LAUNCH(16, 32), KERNEL, .code = CUDA_ERROR_INVALID_CLUSTER_SIZE, .shape.cluster = {1, 16, 1}
    assert_rule(NO_RULE, LARGE_CLUSTERS, .shape.cluster_mode = SIZE_MODE_NON_PORTABLE);
    assert_rule(NO_RULE, LARGE_CLUSTERS, .kernel.allows_large_clusters = true);
    assert_rule(CLUSTER_TOO_LARGE, LARGE_CLUSTERS, .kernel.allows_large_clusters = true,
                .shape.cluster_mode = SIZE_MODE_PORTABLE);
}
