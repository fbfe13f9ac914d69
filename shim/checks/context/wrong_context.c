/* A handle that is used in a context other than its own. */
#include "checks/check.h"
#include "evidence/inquiry/handles.h"

struct facts {
    bool records_event, launches, uses_runtime;
    struct context current;
    struct handle_facts context, stream, event, end_event, function;
};

enum {
    EVENT_ELSEWHERE = 1,
    FUNCTION_ELSEWHERE,
    STREAM_OF_OTHER_DEVICE,
    TIMED_ACROSS,
};

static void gather(struct inquiry *inquiry, struct facts *facts) {
    facts->records_event = call_is(inquiry->call, CALL_RECORDS_EVENT);
    facts->launches = call_is(inquiry->call, CALL_LAUNCH);
    facts->current = current_context(inquiry);
    facts->context = handle_argument(inquiry, ARG_CONTEXT);
    facts->stream = handle_argument(inquiry, ARG_STREAM);
    facts->event = handle_argument(inquiry, ARG_EVENT);
    facts->end_event = handle_argument(inquiry, ARG_END_EVENT);
    facts->function = handle_argument(inquiry, ARG_FUNCTION);
    /* Slow, so asked only where it matters. */
    facts->uses_runtime = facts->launches && facts->stream.state == HANDLE_LIVING &&
                          facts->stream.owner.device != facts->current.device &&
                          inquiry_uses_runtime(inquiry);
}

/* A green context shares handles with its device's primary context. */
static bool provably_differ(const struct context *a, const struct context *b) {
    if (!a->number || !b->number || a->handle == b->handle)
        return false;
    bool may_share = a->kind == CONTEXT_GREEN || b->kind == CONTEXT_GREEN ||
                     a->kind == CONTEXT_UNOBSERVED || b->kind == CONTEXT_UNOBSERVED;
    return a->device != b->device || !may_share;
}

/* The context that the work would go to. */
static const struct context *target_of(const struct facts *facts) {
    return facts->context.state != HANDLE_ABSENT ? &facts->context.owner
           : facts->stream.state == HANDLE_NULL  ? &facts->current
                                                 : &facts->stream.owner;
}

static bool is_elsewhere(const struct handle_facts *handle, const struct context *other) {
    return handle->state == HANDLE_LIVING && provably_differ(&handle->owner, other);
}

static int judge(const struct facts *facts) {
    if (facts->records_event)
        return is_elsewhere(&facts->event, target_of(facts)) ? EVENT_ELSEWHERE : NO_RULE;
    if (!facts->launches)
        return provably_differ(&facts->event.owner, &facts->end_event.owner) ? TIMED_ACROSS
                                                                             : NO_RULE;
    /* The runtime launches on the current device, whatever the stream says. */
    if (facts->uses_runtime && is_elsewhere(&facts->stream, &facts->current) &&
        facts->stream.owner.device != facts->current.device)
        return STREAM_OF_OTHER_DEVICE;
    return is_elsewhere(&facts->function, target_of(facts)) ? FUNCTION_ELSEWHERE : NO_RULE;
}

static bool are_both_primary(const struct context *one, const struct context *other) {
    return one->kind == CONTEXT_PRIMARY && other->kind == CONTEXT_PRIMARY;
}

/* "device 1", or "context #2" where the device does not tell the two apart. */
static const char *short_name(struct arena *arena, const struct context *context,
                              const struct context *other) {
    return are_both_primary(context, other) ? format(arena, "device %d", context->device)
                                            : format(arena, "context #%u", context->number);
}

static void show_pair(struct finding *finding, const struct handle_facts *handle,
                      const struct context *other) {
    show_context_origin(finding, "context", &handle->owner);
    show_context_origin(finding, handle->owner.created.thread ? "" : "context", other);
    finding_cause(finding, "%d %d", handle->owner.kind, other->kind);
    cause_at_place(finding, place_of(finding->arena, handle->record.created));
}

static void add_target(struct finding *finding, const struct inquiry *inquiry,
                       const struct facts *facts) {
    struct arena *arena = finding->arena;
    if (facts->context.state != HANDLE_ABSENT) {
        finding_add(finding, "context", context_value(arena, &facts->context.owner), "target", "%s",
                    context_text(arena, &facts->context.owner));
    } else if (facts->stream.state == HANDLE_LIVING) {
        add_handle(finding, "stream", &facts->stream);
    } else {
        struct place place = made_current(inquiry);
        finding_note(finding, "stream", "the default stream of current %s%s",
                     context_text(arena, &facts->current), place.call ? "," : "");
        if (place.call)
            finding_note(finding, "", "made current%s", at_text(finding, place));
    }
}

static void describe_used_elsewhere(struct inquiry *inquiry, const struct facts *facts,
                                    bool is_event, struct finding *finding) {
    struct arena *arena = finding->arena;
    const struct handle_facts *handle = is_event ? &facts->event : &facts->function;
    const struct context *target = target_of(facts);
    finding_headline(finding, "the %s is %s a different context", is_event ? "event" : "kernel",
                     facts->context.state != HANDLE_ABSENT ? "recorded in"
                     : is_event                            ? "recorded on a stream of"
                                                           : "launched on a stream of");
    add_handle(finding, handle_noun(handle), handle);
    add_target(finding, inquiry, facts);
    show_pair(finding, handle, target);

    const char *own = short_name(arena, &handle->owner, target);
    const char *other = short_name(arena, target, &handle->owner);
    bool runtime = inquiry_uses_runtime(inquiry);
    const char *remake = format(arena, "%s while %s is current",
                                is_event  ? "create the event"
                                : runtime ? "launch it"
                                          : "load the module and get the function",
                                other);
    const char *verb = is_event ? "recording" : "launching";
    if (target != &facts->current)
        finding_fix(finding, "%s, or use a stream of %s", remake, own);
    else if (are_both_primary(&handle->owner, target) && runtime)
        finding_fix(finding, "%s, or call cudaSetDevice(%d) before %s it", remake,
                    handle->owner.device, verb);
    else
        finding_fix(finding, "%s, or make %s current with cuCtxSetCurrent before %s it", remake,
                    own, verb);
}

static void describe(struct inquiry *inquiry, const struct facts *facts, int rule,
                     struct finding *finding) {
    if (rule == TIMED_ACROSS) {
        finding_headline(finding,
                         "the two events belong to different contexts, so they cannot be timed");
        add_handle(finding, "start", &facts->event);
        add_handle(finding, "end", &facts->end_event);
        show_pair(finding, &facts->event, &facts->end_event.owner);
        finding_fix(finding, "create and record both events while %s is current",
                    short_name(finding->arena, &facts->event.owner, &facts->end_event.owner));
    } else if (rule == STREAM_OF_OTHER_DEVICE) {
        finding_headline(finding,
                         "the kernel is launched on a stream that is not on the current device");
        add_handle(finding, "stream", &facts->stream);
        show_current_context(finding, inquiry, "current");
        show_pair(finding, &facts->stream, &facts->current);
        finding_fix(finding,
                    "call cudaSetDevice(%d) before the launch, or use a stream of device %d",
                    facts->stream.owner.device, facts->current.device);
    } else {
        describe_used_elsewhere(inquiry, facts, rule == EVENT_ELSEWHERE, finding);
    }
}

/* After bad_event, since an event that cannot be timed fails in any context. */
CHECK(wrong_context, .diagnosis = DIAGNOSIS_WRONG_CONTEXT, .codes = {CUDA_ERROR_INVALID_HANDLE},
      .stage = STAGE_PLAIN);
