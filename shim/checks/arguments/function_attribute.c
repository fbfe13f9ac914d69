/* A kernel's attribute that cannot be set, or not to this value. launch_config has the rules for
 * dynamic shared memory. */
#include "checks/argument_check.h"

struct facts {
    bool is_set;
    CUfunction_attribute attribute;
    int value;
};

static void gather(struct inquiry *inquiry, struct facts *facts) {
    facts->is_set = call_is(inquiry->call, CALL_SETS_KERNEL_ATTRIBUTE);
    facts->attribute = (CUfunction_attribute)call_int(inquiry->call, ARG_ATTRIBUTE);
    facts->value = call_int(inquiry->call, ARG_VALUE);
}

static void state_rules(const struct facts *facts, struct broken_rules *broken) {
    if (!facts->is_set)
        return;
    FORBID(facts->attribute < CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, "the attribute",
           "is read-only", "it is fixed when the kernel is compiled, such as by __launch_bounds__");
    FORBID((int)facts->attribute == KERNEL_ATTRIBUTE_NODE_UPDATE, "the attribute", "is read-only",
           "leave it as it is");
    if (facts->attribute == CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT) {
        REQUIRE("the carveout", facts->value, AT_LEAST, -1);
        REQUIRE("the carveout", facts->value, AT_MOST, 100,
                .advice = "it is a percentage, not bytes");
    }
}

ARGUMENT_CHECK(function_attribute, .diagnosis = DIAGNOSIS_BAD_ARGUMENT,
               .codes = {CUDA_ERROR_INVALID_VALUE});
