/* A call that needs the driver to be started, or a context to be current. */
#include "checks/check.h"
#include "evidence/inquiry/handles.h"
#include "record/resources/bindings.h"
#include "record/resources/start.h"

struct facts {
    int code;
    bool is_driver_call, init_was_called;
    bool relies_on_current; /* CUDA works, and the call names no context of its own */
    bool has_current;
    struct binding lost;
};

enum {
    NEVER_STARTED = 1,
    NEVER_HAD_ONE,
    LOST_ITS_OWN,
};

static void gather(struct inquiry *inquiry, struct facts *facts) {
    facts->code = inquiry->code;
    facts->is_driver_call = inquiry->event->driver != NULL;
    facts->init_was_called = start_get() != NULL;
    facts->relies_on_current = inquiry->cuda_works && !call_has(inquiry->call, ARG_CONTEXT);
    facts->has_current = inquiry->cuda_works && driver_current_context();
    facts->lost = binding_lost();
}

static int judge(const struct facts *facts) {
    if (facts->code == CUDA_ERROR_NOT_INITIALIZED)
        return facts->is_driver_call && !facts->init_was_called ? NEVER_STARTED : NO_RULE;
    if (!facts->relies_on_current || facts->has_current)
        return NO_RULE;
    return facts->lost.context && facts->lost.origin.thread ? LOST_ITS_OWN : NEVER_HAD_ONE;
}

static int add_living_contexts(struct finding *finding) {
    struct arena *arena = finding->arena;
    struct context contexts[4];
    int count = contexts_list_living(contexts, COUNT_OF(contexts));
    struct value *list = finding_list(finding, "contexts");
    for (const struct context *context = contexts; context < contexts + count; context++) {
        struct place created = place_of(arena, context->created);
        finding_add_item(finding, list, context_value(arena, context), "exists", "%s%s%s",
                         context_text(arena, context), created.call ? ", made by " : "",
                         created.call ? call_at_text(finding, created) : "");
    }
    return count;
}

static void describe(struct inquiry *inquiry, const struct facts *facts, int rule,
                     struct finding *finding) {
    struct arena *arena = finding->arena;
    if (rule == NEVER_STARTED) {
        finding_headline(finding, "the driver is not initialized: nothing has called cuInit");
        finding_fix(finding, "call cuInit(0) before any other driver function");
        return;
    }
    finding_headline(finding, "no context is current on this thread%s",
                     rule == LOST_ITS_OWN ? " any more" : "");
    if (rule == LOST_ITS_OWN) {
        struct context lost;
        struct place place = place_of(arena, facts->lost.origin);
        contexts_find_latest(facts->lost.context, &lost);
        cause_at_place(finding, place);
        finding_add(finding, "last_context", context_value(arena, &lost), "before",
                    "%s was current,", context_text(arena, &lost));
        finding_add(finding, "lost", place_value(arena, place), "", "until %s",
                    call_at_text(finding, place));
    } else {
        finding_note(finding, "thread", "%d has never made a context current", finding->thread);
    }
    if (add_living_contexts(finding))
        finding_fix(finding, "call cuCtxSetCurrent or cuCtxPushCurrent first: each thread has its "
                             "own current context");
    else
        finding_fix(finding, "get a context with cuDevicePrimaryCtxRetain, and make it current "
                             "with cuCtxSetCurrent");
}

CHECK(no_context, .diagnosis = DIAGNOSIS_NO_CONTEXT,
      .codes = {CUDA_ERROR_NOT_INITIALIZED, CUDA_ERROR_INVALID_CONTEXT});
