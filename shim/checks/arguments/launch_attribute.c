/* A launch's or a stream's attribute that is out of range, or a launch's missing parameters. */
#include "checks/argument_check.h"
#include "evidence/arguments/kernel_limits.h"

struct facts {
    bool has_window;
    CUaccessPolicyWindow window;
    unsigned most_window;
    bool lacks_attributes, lacks_parameters, has_parameters_twice;
    bool has_mode, driver_has_modes; /* for the size of clusters or shared memory */
};

static void take_attribute(struct facts *facts, CUlaunchAttributeID id,
                           const CUlaunchAttributeValue *value) {
    facts->has_mode |=
        (int)id == LAUNCH_ATTRIBUTE_CLUSTER_MODE || (int)id == LAUNCH_ATTRIBUTE_SHARED_MODE;
    if (id != CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW || !value)
        return;
    facts->has_window = true;
    facts->window = value->accessPolicyWindow;
}

static void gather_parameters(struct inquiry *inquiry, struct facts *facts) {
    const struct call *call = inquiry->call;
    struct handle known;
    size_t offset;
    bool has_list = call_word(call, ARG_PARAMETERS);
    facts->has_parameters_twice = has_list && call_word(call, ARG_EXTRA);
    facts->lacks_parameters =
        !has_list && !call_word(call, ARG_EXTRA) &&
        handles_find(HANDLE_FUNCTION, call_word(call, ARG_FUNCTION), NULL, &known) &&
        driver_parameter_size((struct kernel){known.value, known.flags & HANDLE_IS_KERNEL}, 0,
                              &offset);
}

static void gather(struct inquiry *inquiry, struct facts *facts) {
    const struct call *call = inquiry->call;
    const CUlaunchConfig *config = STRUCT_ARGUMENT(call, CUlaunchConfig);
    __auto_type stream = ARGUMENTS_OF(call, cuStreamSetAttribute);
    __auto_type node = ARGUMENTS_OF(call, cuGraphKernelNodeSetAttribute);
    if (stream)
        take_attribute(facts, stream->attr, stream->value);
    else if (node)
        take_attribute(facts, node->attr, node->value);
    for (unsigned i = 0; config && config->attrs && i < MIN(config->numAttrs, MOST_COPIED_ELEMENTS);
         i++)
        take_attribute(facts, config->attrs[i].id, &config->attrs[i].value);
    facts->driver_has_modes = driver_version() >= FIRST_WITH_LAUNCH_MODES;
    facts->lacks_attributes = config && config->numAttrs && !config->attrs;
    if (facts->has_window && inquiry->gpu)
        facts->most_window = driver_device_attribute(
            inquiry->gpu->ordinal, CU_DEVICE_ATTRIBUTE_MAX_ACCESS_POLICY_WINDOW_SIZE);
    if (call_is(call, CALL_LAUNCH) && call_has(call, ARG_PARAMETERS) && call->words)
        gather_parameters(inquiry, facts);
}

static void state_rules(const struct facts *facts, struct broken_rules *broken) {
    const CUaccessPolicyWindow *window = &facts->window;
    FORBID(facts->lacks_attributes, "attrs", "is NULL, and numAttrs is not 0",
           "point attrs at the attributes, or set numAttrs to 0");
    FORBID(facts->lacks_parameters, "kernelParams", "is NULL, and the kernel takes parameters",
           "pass an array with the address of each parameter");
    FORBID(facts->has_parameters_twice, "extra", "is set together with kernelParams",
           "pass the parameters in one of the two, and NULL for the other");
    FORBID(facts->has_mode && !facts->driver_has_modes, "a launch attribute",
           "needs a driver for CUDA 13.2 or later",
           "drop the modes for shared memory and cluster size, and opt in with the kernel's "
           "attributes");
    if (!facts->has_window)
        return;
    if (facts->most_window)
        REQUIRE("num_bytes", window->num_bytes, AT_MOST, facts->most_window,
                .bound_name = "the GPU's largest access policy window");
    FORBID(window->hitRatio < 0 || window->hitRatio > 1, "hitRatio", "is not between 0 and 1",
           "give hitRatio as a fraction, not a percentage");
    FORBID(window->missProp == CU_ACCESS_PROPERTY_PERSISTING, "missProp",
           "cannot be set to persisting", "set missProp to normal or streaming");
}

/* After launch_config, which may also apply to the same launch. */
ARGUMENT_CHECK(launch_attribute, .diagnosis = DIAGNOSIS_BAD_ARGUMENT,
               .codes = {CUDA_ERROR_INVALID_VALUE}, .stage = STAGE_HIDDEN_LIMIT);
