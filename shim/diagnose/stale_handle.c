#include "base/codes.h"
#include "diagnose/diagnose.h"

static bool was_reset(const struct place *death) {
    return contains(death->call, "Reset");
}

static void dead_handle(const struct facts *facts, struct finding *finding,
                        const struct handle_facts *handle) {
    struct arena *arena = finding->arena;
    const char *noun = handle_noun(handle);
    const char *call = handle->died.call ? handle->died.call : "an unknown call";
    const char *fate = handle->death == DEATH_WITH_MODULE ? "went away when its module was unloaded"
                       : handle->death == DEATH_DESTROYED ? "was destroyed earlier"
                       : was_reset(&handle->died) ? "was destroyed when its device was reset"
                                                  : "was destroyed with its context";
    /* Only an uncertain death gets as far as a failed call. */
    finding_begin(finding, DIAGNOSIS_STALE_HANDLE, "%sthe %s %s",
                  facts->moment == MOMENT_BEFORE_CALL ? "" : "likely, ", noun, fate);
    cause_at_place(finding, &handle->died);
    finding_cause(finding, "%s", handle->death == DEATH_DESTROYED ? noun : call);
    json_text(&finding->evidence, "handle", noun);
    describe_handle(finding, facts, noun, handle);
    finding_row(finding, "ended", "by %s%s", call, place_text(arena, facts, &handle->died));

    bool destroying = contains(facts->call, "Destroy") || contains(facts->call, "Unload");
    if (destroying)
        finding_fix(finding, "destroy the %s once only%s", noun,
                    handle->death == DEATH_DESTROYED ? "" : format(arena, ", and before %s", call));
    else if (handle->death == DEATH_DESTROYED)
        finding_fix(finding, "move that %s after the %s's last use, or make a new %s", call, noun,
                    noun);
    else
        finding_fix(finding, "%s the %s again after %s, or move that call after its last use",
                    handle->record.kind == HANDLE_FUNCTION ? "load the module and get"
                    : handle->record.kind == HANDLE_MODULE ? "load"
                                                           : "create",
                    noun, call);
}

static void dead_current_context(const struct facts *facts, struct finding *finding) {
    struct arena *arena = finding->arena;
    const struct context_facts *context = &facts->current;
    bool primary = context->record.kind == CONTEXT_PRIMARY;
    finding_begin(finding, DIAGNOSIS_STALE_HANDLE, "this thread's current context has been %s",
                  was_reset(&context->destroyed) ? "reset"
                  : primary                      ? "released"
                                                 : "destroyed");
    cause_at_place(finding, &context->destroyed);
    finding_cause(finding, "%s", context->destroyed.call);
    json_text(&finding->evidence, "handle", "context");
    describe_current_context(finding, facts, "context");
    describe_context_origin(finding, facts, "", context);
    finding_row(finding, "ended", "by %s%s", context->destroyed.call,
                place_text(arena, facts, &context->destroyed));
    finding_fix(finding, "%s, or move that %s after the context's last use",
                primary ? "start it again with cuDevicePrimaryCtxRetain"
                        : "make a living context current",
                context->destroyed.call);
}

bool diagnose_stale_handle(const struct facts *facts, struct finding *finding) {
    const struct handle_facts *handles[] = {&facts->context, &facts->module,    &facts->function,
                                            &facts->event,   &facts->end_event, &facts->stream};
    bool context_error =
        facts->code == CODE_CONTEXT_DESTROYED || facts->code == CODE_INVALID_CONTEXT;
    if (facts->moment != MOMENT_BEFORE_CALL && !context_error && facts->code != CODE_INVALID_HANDLE)
        return false;
    for (size_t i = 0; i < COUNT_OF(handles); i++) {
        if (handles[i]->state == HANDLE_DEAD &&
            (!facts->dead_handle || handles[i]->record.value == facts->dead_handle)) {
            dead_handle(facts, finding, handles[i]);
            return true;
        }
    }
    if (!context_error || !facts->current.destroyed.call || facts->context.state != HANDLE_ABSENT)
        return false;
    dead_current_context(facts, finding);
    return true;
}
