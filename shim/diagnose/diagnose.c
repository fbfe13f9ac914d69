#include "diagnose/diagnose.h"

#include "image/versions.h"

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
        .call_note = facts->moment == MOMENT_BEFORE_CALL
                         ? "is about to run, and may fail or crash in the driver"
                         : "could not load its code, according to the driver's log",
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
