#include "checks/code/unknown_host_symbol.c" /* NOLINT(bugprone-suspicious-include) */
#include "unit.h"

TEST(a_registered_symbol_is_left_to_the_checks_of_its_image) {
    assert_rule(NO_RULE, .is_given = true, .is_registered = true, .sees_registrations = true);
    assert_rule(NOT_REGISTERED, .is_given = true, .is_in_file = true, .sees_registrations = true);
}

TEST(under_a_static_runtime_only_the_address_is_evidence) {
    assert_rule(NO_RULE, .is_given = true, .is_in_file = true);
    assert_rule(NOT_IN_DEVICE_PASS, .is_given = true, .is_missing_stub = true);
    assert_rule(ADDRESS_OF_POINTER, .is_given = true, .holds_pointer = true);
    assert_rule(DEVICE_ADDRESS, .is_given = true, .is_on_device = true);
}
