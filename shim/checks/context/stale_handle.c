/* A handle, or the current context, that has been destroyed. */
#include "checks/check.h"
#include "evidence/inquiry/handles.h"

/* Owners come before what they own, since their destruction explains more. */
static const enum meaning meanings[] = {ARG_CONTEXT, ARG_MODULE,    ARG_FUNCTION,
                                        ARG_EVENT,   ARG_END_EVENT, ARG_STREAM};

struct facts {
    int code;
    word certainly_dead; /* before a call: the one handle that is known to be dead */
    struct handle_facts handles[COUNT_OF(meanings)];
    struct context current;
};

enum {
    DEAD_ARGUMENT = 1,
    DEAD_CURRENT_CONTEXT,
};

static void gather(struct inquiry *inquiry, struct facts *facts) {
    facts->code = inquiry->code;
    facts->certainly_dead = inquiry->event->dead_handle;
    facts->current = current_context(inquiry);
    for (size_t i = 0; i < COUNT_OF(meanings); i++)
        facts->handles[i] = handle_argument(inquiry, meanings[i]);
}

static const struct handle_facts *dead_argument(const struct facts *facts) {
    for (const struct handle_facts *each = facts->handles;
         each < facts->handles + COUNT_OF(meanings); each++)
        if (each->state == HANDLE_DEAD &&
            (!facts->certainly_dead || each->record.value == facts->certainly_dead))
            return each;
    return NULL;
}

static int judge(const struct facts *facts) {
    bool blames_context =
        facts->code == CUDA_ERROR_CONTEXT_IS_DESTROYED || facts->code == CUDA_ERROR_INVALID_CONTEXT;
    bool names_context = facts->handles[0].state != HANDLE_ABSENT;
    if (dead_argument(facts))
        return DEAD_ARGUMENT;
    return blames_context && !names_context && facts->current.destroyed.thread
               ? DEAD_CURRENT_CONTEXT
               : NO_RULE;
}

static void describe_dead_argument(struct inquiry *inquiry, const struct handle_facts *handle,
                                   struct finding *finding) {
    struct place ended = place_of(finding->arena, handle->destruction.origin);
    bool by_itself = handle->destruction.cause == DESTROYED_ITSELF;
    const char *noun = handle_noun(handle);
    const char *call = ended.call ? ended.call : "an unknown call";
    const char *fate = by_itself ? "was destroyed earlier"
                       : handle->destruction.cause == DESTROYED_WITH_MODULE
                           ? "was destroyed when its module was unloaded"
                       : api_is(ended.api, CALL_RESETS) ? "was destroyed when its device was reset"
                                                        : "was destroyed with its context";
    /* When it is certain, it is reported before the call is made. */
    finding_headline(finding, "%sthe %s %s", inquiry->event->dead_handle ? "" : "likely, ", noun,
                     fate);
    cause_at_place(finding, ended);
    finding_cause(finding, "%s", by_itself ? noun : call);
    finding_set(finding, "handle", value_text(finding->arena, noun));
    add_handle(finding, noun, handle);
    finding_note(finding, "ended", "by %s%s", call, at_text(finding, ended));

    if (inquiry_is(inquiry, CALL_DESTROYS))
        finding_fix(finding, "destroy the %s once only%s", noun,
                    by_itself ? "" : format(finding->arena, ", and before %s", call));
    else if (by_itself)
        finding_fix(finding, "move that %s after the %s's last use, or make a new %s", call, noun,
                    noun);
    else
        finding_fix(finding, "%s the %s again after %s, or move that call after its last use",
                    handle->record.kind == HANDLE_FUNCTION ? "load the module and get"
                    : handle->record.kind == HANDLE_MODULE ? "load"
                                                           : "create",
                    noun, call);
}

static void describe(struct inquiry *inquiry, const struct facts *facts, int rule,
                     struct finding *finding) {
    if (rule == DEAD_ARGUMENT) {
        describe_dead_argument(inquiry, dead_argument(facts), finding);
        return;
    }
    struct place ended = place_of(finding->arena, facts->current.destroyed);
    bool is_primary = facts->current.kind == CONTEXT_PRIMARY;
    finding_headline(finding, "this thread's current context has been %s",
                     api_is(ended.api, CALL_RESETS) ? "reset"
                     : is_primary                   ? "released"
                                                    : "destroyed");
    cause_at_place(finding, ended);
    finding_set(finding, "handle", value_text(finding->arena, "context"));
    show_current_context(finding, inquiry, "context");
    show_context_origin(finding, "", &facts->current);
    finding_note(finding, "ended", "by %s", call_at_text(finding, ended));
    finding_fix(finding, "%s, or move that %s after the context's last use",
                is_primary ? "start it again with cuDevicePrimaryCtxRetain"
                           : "make a valid context current",
                ended.call);
}

CHECK(stale_handle, .diagnosis = DIAGNOSIS_STALE_HANDLE,
      .codes = {NO_CODE, CUDA_ERROR_INVALID_HANDLE, CUDA_ERROR_INVALID_CONTEXT,
                CUDA_ERROR_CONTEXT_IS_DESTROYED},
      .stage = STAGE_EARLIER_EVENT);
