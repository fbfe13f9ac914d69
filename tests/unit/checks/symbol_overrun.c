#include "checks/memory/symbol_overrun.c" /* NOLINT(bugprone-suspicious-include) */
#include "unit.h"

TEST(copy_must_fit_in_its_variable) {
    assert_rule(TOO_LONG, .variable.size = 64, .count = 128);
    assert_rule(TOO_LONG, .variable.size = 64, .count = 8, .offset = 60);
    assert_rule(TOO_LONG, .variable.size = 64, .count = 8, .offset = UINT64_MAX);
    assert_rule(NO_RULE, .variable.size = 64, .count = 64);
    assert_rule(TOO_LONG, .count = 128, .is_refused_copy = true);
    assert_rule(NO_RULE, .count = 128);
}
