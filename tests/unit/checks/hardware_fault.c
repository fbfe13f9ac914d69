#include "checks/fault/hardware_fault.c" /* NOLINT(bugprone-suspicious-include) */
#include "unit.h"

TEST(an_old_count_of_errors_does_not_excuse_a_kernel) {
    assert_rule(NO_RULE, .code = 700, .health.uncorrectable_errors = 1);
    assert_rule(NO_RULE, .code = 719, .xid = 43, .health.uncorrectable_errors = 1);
    assert_rule(BY_COUNTERS, .code = 719, .health.uncorrectable_errors = 1);
    assert_rule(BY_COUNTERS, .code = 700, .xid = 45, .health.must_drain = true);
}

TEST(only_some_xids_are_the_hardwares) {
    assert_rule(BY_XID, .code = 700, .xid = 148);
    assert_rule(NO_RULE, .code = 719, .xid = 63);
    assert_rule(NO_RULE, .code = 226, .xid = 31);
    assert_rule(BY_CODE, .code = 214, .xid = 45);
}

TEST(a_failed_assert_stays_the_programs) {
    assert_rule(BY_RECOVERY_ACTION, .code = 700, .xid = 31, .health.needs = ACTION_RESET_GPU);
    assert_rule(NO_RULE, .code = 710, .xid = 43, .health.needs = ACTION_RESET_GPU);
}
