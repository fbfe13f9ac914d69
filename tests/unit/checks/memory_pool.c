#include "checks/arguments/memory_pool.c" /* NOLINT(bugprone-suspicious-include) */
#include "unit.h"

TEST(imported_memory_is_not_blamed_for_its_handle_types) {
    assert_broken("", .exports = true, .handle_type = 1);
    assert_broken("", .exports = true, .handle_type = 1,
                  .made = {.kind = HANDLE_POOL, .flags = HANDLE_EXPORTS_FILE});
    assert_broken("handleType was not requested at creation", .exports = true, .handle_type = 8,
                  .made = {.kind = HANDLE_POOL, .flags = HANDLE_EXPORTS_FILE});
}
