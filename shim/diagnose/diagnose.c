#include "diagnose/diagnose.h"

#include "base/api.h"
#include "base/codes.h"
#include "image/versions.h"

/* A static runtime that loads all code as it starts gets over a failure, out of our sight. */
static bool runtime_may_carry_on(const struct facts *facts) {
    return facts->loads_eagerly && facts->image.from_runtime && !facts->through_shared_runtime &&
           !facts->symbol && facts->stack.call;
}

static const char *call_text(struct arena *arena, const struct facts *facts) {
    const char *meaning = code_meaning(facts->code);
    if (facts->moment == MOMENT_BEFORE_CALL)
        return format(arena, "%s is about to run, and may fail or crash in the driver",
                      facts->call);
    if (facts->moment == MOMENT_PRIVATE_LOAD)
        return format(arena, "%s could not load its code, according to the driver's log",
                      facts->stack.call ? facts->call : "runtime 11");
    const char *result = meaning ? format(arena, "returned %d (%s)", facts->code, meaning)
                                 : format(arena, "returned %d", facts->code);
    if (runtime_may_carry_on(facts))
        return format(arena, "%s %s, beneath %s", api_public_name(arena, facts->driver_call),
                      result, facts->call);
    return format(arena, "%s %s", facts->call, result);
}

/* Evidence that every finding carries in JSON, whether or not its text shows it. */
static void add_surroundings(struct finding *finding, const struct facts *facts) {
    struct arena *arena = finding->arena;
    struct text *json = &finding->evidence;
    if (facts->gpu) {
        json_open(json, "gpu", '{');
        json_int(json, "ordinal", facts->gpu->ordinal);
        json_string(json, "name", facts->gpu->name);
        json_string(json, "arch", format(arena, "sm_%d", facts->gpu->arch));
        json_string(json, "pci", facts->gpu->pci);
        json_close(json, '}');
    }
    if (facts->driver_version) {
        json_open(json, "driver", '{');
        json_string(json, "release", facts->driver_release);
        json_string(json, "cuda", cuda_version_text(arena, facts->driver_version));
        json_string(json, "ptx", dotted(arena, ptx_ceiling(facts->driver_version)));
        json_close(json, '}');
    }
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
        .call_text = call_text(arena, facts),
        .stack = &facts->stack,
        .thread = facts->thread,
        .library = top ? top->object : NULL,
        .kernel = facts->symbol_is_variable ? NULL : facts->symbol,
        .evidence = text_new(arena),
    };
    bool explained = diagnose_stale_handle(facts, finding) || diagnose_bad_image(facts, finding) ||
                     diagnose_jit(facts, finding) || diagnose_too_new(facts, finding) ||
                     diagnose_wrong_arch(facts, finding) ||
                     diagnose_missing_symbol(facts, finding) ||
                     diagnose_rejected_image(facts, finding) ||
                     diagnose_no_context(facts, finding) || diagnose_bad_event(facts, finding) ||
                     diagnose_wrong_context(facts, finding) || diagnose_memory(facts, finding);
    if (!explained)
        diagnose_unexplained(facts, finding);
    add_surroundings(finding, facts);
}
