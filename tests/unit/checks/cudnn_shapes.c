#include "checks/libraries/cudnn_shapes.c" /* NOLINT(bugprone-suspicious-include) */
#include "unit.h"

#define LAYER(channels, groups)                                                                    \
    .input = {3, .sizes = {1, channels, 8}}, .filter = {3, .sizes = {4, 3, 3}},                    \
    .output = {3, .sizes = {1, 4, 6}}, .convolution = {1, groups, {0}, {1}, {1}}

TEST(a_filter_takes_its_channels_from_each_group) {
    assert_broken("", LAYER(6, 2));
    assert_broken("the input's channel count is 4, not the filter's input channel count (6)",
                  LAYER(4, 2));
}

TEST(a_sequence_may_be_as_long_as_the_limit) {
    assert_broken("", .sequence = 65535);
    assert_broken("the sequence's length is 65536, more than cuDNN's limit (65535)",
                  .sequence = 65536);
}

TEST(a_normalized_batch_may_be_as_large_as_the_limit) {
    assert_broken("", .normalizes = true, .input.sizes = {65535});
    assert_broken(
        "the batch size is 65536, more than cuDNN's limit for batch normalization (65535)",
        .normalizes = true, .input.sizes = {65536});
}
