#include "checks/arguments/mapping.c" /* NOLINT(bugprone-suspicious-include) */
#include "unit.h"

static const struct block reserved = {.address = 64, .size = 64, .kind = BLOCK_RESERVED};
static const struct block piece = {.address = 64, .size = 16, .kind = BLOCK_MAPPED};

TEST(imported_memory_is_mapped_by_the_granule) {
    assert_broken("", MAPS, {64, 32, reserved, .mapped = 0}, .granularity = 16);
    assert_broken("size is 20, not a multiple of the allocation granularity (16)", MAPS,
                  {64, 20, reserved, .mapped = 0}, .granularity = 16);
    assert_broken("", MAPS, {64, 20, reserved, .mapped = 0}, .granularity = 0);
}

TEST(only_access_needs_the_whole_range_mapped) {
    struct mapped_range range = {64, 32, reserved, piece, piece, .mapped = 16};
    assert_broken("", UNMAPS, .range = range);
    assert_broken("size is 32, more than the mapped size after ptr (16)", SETS_ACCESS,
                  .range = range);
}
