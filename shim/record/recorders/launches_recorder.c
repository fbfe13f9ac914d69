#include "record/recorders/launches_recorder.h"

#include "record/places/python_places.h"
#include "record/recorders/origin.h"
#include "record/recorders/recorders.h"
#include "record/resources/bindings.h"
#include "record/resources/contexts.h"
#include "record/resources/tensors.h"
#include "record/work/idle_queues.h"
#include "system/driver/driver.h"
#include "system/loader/vendors.h"

/* Each launch compares this many frames: a static runtime's, nvcc's stubs, and three callers. */
#define LAUNCH_DEPTH 12

/* Asked now, since the driver does not answer after a fault. In another context than the one that
 * it ran in, asking would load it there. */
static word function_of(const struct handle *handle, bool ran_in_current_context) {
    CUfunction function = NULL;
    if (!(handle->flags & HANDLE_IS_KERNEL))
        return handle->value;
    if (ran_in_current_context)
        (void)DRIVER_ASK(cuKernelGetFunction, &function, (CUkernel)handle->value);
    return (word)function;
}

static bool is_from_template_library(word kernel) {
    TEMPORARY_ARENA(arena, 16 * KIB);
    struct handle handle;
    return handles_find(HANDLE_FUNCTION, kernel, &arena, &handle) &&
           is_template_library_symbol(handle.name);
}

static uint32_t shared_bytes_of(const struct call *call) {
    const CUlaunchConfig *config = call_pointer(call, ARG_CONFIG);
    return config ? config->sharedMemBytes : (uint32_t)call_word(call, ARG_SHARED);
}

static void note_first_sizes(struct launch_facts *facts, const struct argument_plan *plan,
                             const struct launching *launching) {
    const char *buffer =
        parameters_buffer(launching->arguments.each ? NULL : launching->arguments.extra, NULL);
    facts->first.blocks = launching->blocks;
    for (int i = 0; i < plan->count; i++)
        facts->first.tensor_units[i] =
            tensors_units_at(parameter_at(plan->positions[i], launching->arguments, buffer));
}

void record_launch(const struct call *call, const void *anchor, bool ran_well) {
    struct launch_facts facts = {.is_graph = call_has(call, ARG_GRAPH)};
    facts.what = call_word(call, facts.is_graph ? ARG_GRAPH : ARG_FUNCTION);
    dim3 grid = call_dimensions(call, ARG_GRID);
    struct launching launching = {
        facts.what,
        call_word(call, ARG_STREAM),
        {call_pointer(call, ARG_PARAMETERS), call_pointer(call, ARG_EXTRA)},
        anchor,
        (uint64_t)grid.x * grid.y * grid.z};
    idle_queues_make_room();
    if (launches_repeat_with_care(&launching))
        return;
    const struct known_stack *stack = known_stack_at(anchor, LAUNCH_DEPTH);
    facts.origin = origin_at(sites_of_known(stack), call->api);
    facts.is_vendors = site_is_vendors(facts.origin.site);
    if (!sites_python_place(facts.origin.site) &&
        (facts.is_vendors || is_from_template_library(facts.what))) {
        stack = known_stack_at(anchor, SITE_DEPTH);
        facts.origin = origin_at(sites_of_known(stack), call->api);
    }
    facts.first_shared = shared_bytes_of(call);

    struct argument_plan plan = {0};
    struct handle handle;
    struct context context;
    uint32_t current = current_context_number(facts.origin);
    bool has_owner = handles_find(HANDLE_STREAM, launching.stream, NULL, &handle) && handle.context;
    facts.context = has_owner ? handle.context : current;
    contexts_find(facts.context, &context);

    handles_find(facts.is_graph ? HANDLE_GRAPH : HANDLE_FUNCTION, facts.what, NULL, &handle);
    facts.serial = handle.serial;
    if (!facts.is_graph && ran_well) {
        plan = parameters_plan(&handle, launching.arguments);
        facts.function = function_of(&handle, facts.context == current);
        note_first_sizes(&facts, &plan, &launching);
    }
    /* Beneath Python, which of a vendor's own lines launched its kernel is never shown. */
    bool needs_stack = !facts.is_vendors || !sites_python_place(facts.origin.site);
    launches_add(&launching, &facts, &plan, needs_stack ? stack : NULL,
                 context.number ? context.handle : binding_context);
}

void backward_changed(const struct call *call) {
    backward_note();
}
