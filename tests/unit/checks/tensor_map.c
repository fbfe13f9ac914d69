#include "checks/arguments/tensor_map.c" /* NOLINT(bugprone-suspicious-include) */
#include "unit.h"

static const cuuint64_t sizes[] = {64, 64};
static const cuuint32_t box[] = {8, 8};
static const cuuint32_t ones[] = {1, 1};
#define MAP(stride)                                                                                \
    TILED, .map = 64, .rank = 2, .sizes = sizes, .strides = (cuuint64_t[]){stride}, .box = box,    \
           .steps = ones

TEST(a_tensor_map_needs_hopper) {
    assert_broken("", MAP(256), .type = 7, .arch = 90);
    assert_broken("this GPU does not support tensor maps", MAP(250), .type = 7, .arch = 89);
}

TEST(a_packed_type_keeps_the_general_rules_on_blackwell) {
    assert_broken("", MAP(256), .type = FIRST_PACKED_TYPE, .arch = 100);
    assert_broken("globalStrides[0] is 250, not a multiple of 16", MAP(250),
                  .type = FIRST_PACKED_TYPE, .arch = 100);
}

TEST(the_longest_side_depends_on_the_driver) {
#define LONG_MAP(stride)                                                                           \
    TILED, .map = 64, .rank = 2, .sizes = (cuuint64_t[]){64, 1ULL << 32},                          \
           .strides = (cuuint64_t[]){stride}, .box = box, .steps = ones, .type = 7
    assert_broken("", LONG_MAP(256), .driver = 13040);
    assert_broken("globalDim[1] is 4294967296, more than 2147483648", LONG_MAP(256),
                  .driver = 13050);
    assert_broken("globalStrides[0] is 250, not a multiple of 16", LONG_MAP(250), .driver = 13050);
}
