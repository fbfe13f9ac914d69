#include "diagnose/diagnose.h"

#include "base/api.h"
#include "base/codes.h"

/* A static runtime that loads all code as it starts gets over a failure, out of our sight. */
static bool runtime_may_carry_on(const struct facts *facts) {
    return facts->loads_eagerly && facts->image.from_runtime && !facts->runtime_call &&
           !facts->symbol && facts->stack.call;
}

static const char *what_became_of_call(struct arena *arena, const struct facts *facts) {
    const char *meaning = code_meaning(facts->code);
    if (facts->moment == MOMENT_BEFORE_CALL)
        return format(arena, "%s is about to run, and may fail or crash in the driver",
                      facts->call);
    if (facts->moment == MOMENT_PRIVATE_LOAD)
        return format(arena, "%s could not load its code, according to the driver's log",
                      facts->stack.call ? facts->call : "runtime 11");
    if (facts->moment == MOMENT_NO_CALL)
        return format(arena, "%s fails with %d (%s)", facts->call, facts->code, meaning);
    if (facts->moment == MOMENT_AFTER_LAUNCH)
        return format(arena, "%s succeeded, but waiting for it gave %d (%s)", facts->call,
                      facts->code, meaning);
    if (facts->moment == MOMENT_PROFILER)
        meaning =
            facts->code == CUPTI_SLOT_TAKEN ? "CUPTI has a subscriber" : "insufficient privileges";
    const char *result = meaning ? format(arena, "returned %d (%s)", facts->code, meaning)
                                 : format(arena, "returned %d", facts->code);
    if (runtime_may_carry_on(facts))
        return format(arena, "%s %s, beneath %s", api_public_name(arena, facts->driver_call),
                      result, facts->call);
    return format(arena, "%s %s", facts->call, result);
}

/* Only where the runtime's calls are in sight can a missing check be known. */
static bool result_is_discarded(const struct facts *facts) {
    bool by_chevrons = starts_with(facts->runtime_call, "__cuda") ||
                       (starts_with(facts->runtime_call, "cudaLaunchKernel") &&
                        stack_has_function(&facts->stack, "__device_stub_"));
    return by_chevrons && facts->moment == MOMENT_CALL_FAILED && !code_is_sticky(facts->code) &&
           !facts->start.failed && !code_concerns_capture(facts->code);
}

/* cuBLAS and its kin have codes of their own, which hide this one. */
static void describe_library_above(struct finding *finding, const struct facts *facts) {
    const struct stack *stack = &facts->stack;
    const struct frame *entry = NULL;
    for (int i = stack->first; i < stack->count && is_nvidia_library(stack->frames[i].object); i++)
        entry = &stack->frames[i];
    if (!entry || facts->moment != MOMENT_CALL_FAILED)
        return;
    finding_row(finding, "inside", "%s%s%s, whose own error may not name this cause",
                entry->symbol ? frame_function(finding->arena, entry) : "",
                entry->symbol ? " of " : "", file_name(entry->object));
    frame_json(&finding->evidence, "inside", entry);
}

/* Evidence that every finding carries in JSON, whether or not its text shows it. */
static void add_surroundings(struct finding *finding, const struct facts *facts) {
    struct text *json = &finding->evidence;
    if (facts->gpu)
        gpu_json(json, "gpu", facts->gpu);
    driver_json(json, facts->driver_release, facts->driver_version);
    finding_lines(finding, NULL, "driver_log", facts->driver_log);
    context_json(json, "current_context", &facts->current);
    place_json(json, "made_current", &facts->made_current);
}

void diagnose(struct arena *arena, const struct facts *facts, struct finding *finding) {
    const struct frame *top = stack_top(&facts->stack);
    *finding = (struct finding){
        .arena = arena,
        .call = facts->call,
        .driver_call = facts->driver_call,
        .code = facts->code,
        .call_text = what_became_of_call(arena, facts),
        .result_is_discarded = result_is_discarded(facts),
        .stack = &facts->stack,
        .python = &facts->python,
        .thread = facts->thread,
        .library = top ? top->object : NULL,
        .kernel = facts->symbol_is_variable ? NULL : facts->symbol,
        .evidence = text_new(arena),
    };
#define ASK_FAMILY(name) diagnose_##name(facts, finding) ||
    if (!(FAMILIES(ASK_FAMILY) false))
        diagnose_unexplained(facts, finding);
    describe_library_above(finding, facts);
    add_surroundings(finding, facts);
}
