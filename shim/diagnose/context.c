/* wrong-context and no-context. */
#include "base/codes.h"
#include "diagnose/diagnose.h"

/* A green context shares handles with its device's primary context. */
static bool provably_differ(const struct context_facts *one, const struct context_facts *other) {
    const struct context *a = &one->record;
    const struct context *b = &other->record;
    if (!a->number || !b->number || a->handle == b->handle)
        return false;
    bool may_share = a->kind == CONTEXT_GREEN || b->kind == CONTEXT_GREEN ||
                     a->kind == CONTEXT_UNSEEN || b->kind == CONTEXT_UNSEEN;
    return a->device != b->device || !may_share;
}

static bool by_device(const struct context_facts *one, const struct context_facts *other) {
    return one->record.kind == CONTEXT_PRIMARY && other->record.kind == CONTEXT_PRIMARY;
}

/* "device 1", or "context #2" where the device does not tell the two apart. */
static const char *short_name(struct arena *arena, const struct context_facts *context,
                              const struct context_facts *other) {
    return by_device(context, other) ? format(arena, "device %d", context->record.device)
                                     : format(arena, "context #%u", context->record.number);
}

static void describe_pair(struct finding *finding, const struct facts *facts,
                          const struct handle_facts *handle, const struct context_facts *other) {
    const struct context *a = &handle->owner.record;
    describe_context_origin(finding, facts, "context", &handle->owner);
    describe_context_origin(finding, facts, handle->owner.created.call ? "" : "context", other);
    finding_cause(finding, "%s %d %d", handle_noun(handle), a->kind, other->record.kind);
    cause_at_place(finding, &handle->created);
}

static void describe_target(struct finding *finding, const struct facts *facts) {
    struct arena *arena = finding->arena;
    if (facts->context.state != HANDLE_ABSENT) {
        finding_row(finding, "target", "%s", context_text(arena, &facts->context.owner));
        context_json(&finding->evidence, "context", &facts->context.owner);
    } else if (facts->stream.state == HANDLE_LIVING) {
        describe_handle(finding, facts, "stream", &facts->stream);
    } else {
        finding_row(finding, "stream", "the default stream of current %s%s",
                    context_text(arena, &facts->current), facts->made_current.call ? "," : "");
        if (facts->made_current.call)
            finding_row(finding, "", "made current%s",
                        place_text(arena, facts, &facts->made_current));
    }
}

/* An event is recorded, or a function launched, in a context other than its own. */
static bool used_elsewhere(const struct facts *facts, struct finding *finding,
                           const struct handle_facts *handle) {
    struct arena *arena = finding->arena;
    const struct context_facts *target =
        facts->context.state != HANDLE_ABSENT ? &facts->context.owner
        : facts->stream.state == HANDLE_NULL  ? &facts->current
                                              : &facts->stream.owner;
    if (handle->state != HANDLE_LIVING || !provably_differ(&handle->owner, target))
        return false;
    bool is_event = handle->record.kind == HANDLE_EVENT;
    bool on_current = facts->context.state == HANDLE_ABSENT && facts->stream.state == HANDLE_NULL;
    finding_begin(finding, DIAGNOSIS_WRONG_CONTEXT, "the %s belongs to another context than the %s",
                  is_event ? "event" : "kernel",
                  facts->context.state != HANDLE_ABSENT ? "one it is recorded in"
                  : is_event                            ? "stream it is recorded on"
                                                        : "stream it is launched on");
    describe_handle(finding, facts, handle_noun(handle), handle);
    describe_target(finding, facts);
    describe_pair(finding, facts, handle, target);

    const char *own = short_name(arena, &handle->owner, target);
    const char *other = short_name(arena, target, &handle->owner);
    bool runtime = starts_with(facts->call, "cuda");
    const char *remake =
        is_event ? format(arena, "create the event while %s is current", other)
        : runtime
            ? format(arena, "launch it while %s is current", other)
            : format(arena, "load the module and get the function while %s is current", other);
    const char *verb = is_event ? "recording" : "launching";
    if (!on_current)
        finding_fix(finding, "%s, or use a stream of %s", remake, own);
    else if (by_device(&handle->owner, target) && runtime)
        finding_fix(finding, "%s, or call cudaSetDevice(%d) before %s it", remake,
                    handle->owner.record.device, verb);
    else
        finding_fix(finding, "%s, or make %s current with cuCtxSetCurrent before %s it", remake,
                    own, verb);
    return true;
}

static bool timed_across(const struct facts *facts, struct finding *finding) {
    const struct handle_facts *start = &facts->event;
    const struct handle_facts *end = &facts->end_event;
    if (!provably_differ(&start->owner, &end->owner))
        return false;
    finding_begin(finding, DIAGNOSIS_WRONG_CONTEXT,
                  "the two events belong to different contexts, so no time lies between them");
    describe_handle(finding, facts, "start", start);
    describe_handle(finding, facts, "end", end);
    describe_pair(finding, facts, start, &end->owner);
    finding_fix(finding, "create and record both events while %s is current",
                short_name(finding->arena, &start->owner, &end->owner));
    return true;
}

/* The runtime launches on the current device, whatever the stream says. */
static bool launched_on_other_device(const struct facts *facts, struct finding *finding) {
    const struct handle_facts *stream = &facts->stream;
    if (!starts_with(facts->call, "cuda") || stream->state != HANDLE_LIVING ||
        !provably_differ(&stream->owner, &facts->current) ||
        stream->owner.record.device == facts->current.record.device)
        return false;
    finding_begin(finding, DIAGNOSIS_WRONG_CONTEXT,
                  "the kernel is launched on a stream of another device than the current one");
    describe_handle(finding, facts, "stream", stream);
    describe_current_context(finding, facts, "current");
    describe_pair(finding, facts, stream, &facts->current);
    finding_fix(finding, "call cudaSetDevice(%d) before the launch, or use a stream of device %d",
                stream->owner.record.device, facts->current.record.device);
    return true;
}

bool diagnose_wrong_context(const struct facts *facts, struct finding *finding) {
    if (facts->code != CODE_INVALID_HANDLE)
        return false;
    if (facts->arguments.role == ROLE_RECORD_EVENT)
        return used_elsewhere(facts, finding, &facts->event);
    if (facts->arguments.role == ROLE_LAUNCH)
        return launched_on_other_device(facts, finding) ||
               used_elsewhere(facts, finding, &facts->function);
    return facts->end_event.state != HANDLE_ABSENT && timed_across(facts, finding);
}

static void never_initialized(const struct facts *facts, struct finding *finding) {
    finding_begin(finding, DIAGNOSIS_NO_CONTEXT,
                  "the driver has not been started: nothing has called cuInit");
    finding_fix(finding, "call cuInit(0) before any other driver function");
}

static void describe_others(struct finding *finding, const struct facts *facts) {
    struct arena *arena = finding->arena;
    json_open(&finding->evidence, "contexts", '[');
    for (int i = 0; i < facts->other_count; i++) {
        const struct context_facts *context = &facts->others[i];
        finding_row(finding, i ? "" : "exists", "%s%s%s%s", context_text(arena, context),
                    context->created.call ? ", made by " : "",
                    context->created.call ? context->created.call : "",
                    place_text(arena, facts, &context->created));
        context_json(&finding->evidence, NULL, context);
    }
    json_close(&finding->evidence, ']');
}

bool diagnose_no_context(const struct facts *facts, struct finding *finding) {
    struct arena *arena = finding->arena;
    if (facts->code == CODE_NOT_INITIALIZED && !facts->init_was_called && facts->driver_call) {
        never_initialized(facts, finding);
        return true;
    }
    if (facts->code != CODE_INVALID_CONTEXT || facts->has_current_context || !facts->initialized ||
        facts->context.state != HANDLE_ABSENT)
        return false;
    bool had_one = facts->lost_at.call != NULL;
    finding_begin(finding, DIAGNOSIS_NO_CONTEXT, "no context is current on this thread%s",
                  had_one ? " any more" : "");
    cause_at_place(finding, &facts->lost_at);
    if (had_one) {
        finding_row(finding, "before", "%s was current,", context_text(arena, &facts->lost));
        finding_row(finding, "", "until %s%s", facts->lost_at.call,
                    place_text(arena, facts, &facts->lost_at));
        context_json(&finding->evidence, "last_context", &facts->lost);
        place_json(&finding->evidence, "lost", &facts->lost_at);
    } else {
        finding_row(finding, "thread", "%d has never made a context current", facts->thread);
    }
    describe_others(finding, facts);
    if (facts->other_count)
        finding_fix(finding, "call cuCtxSetCurrent or cuCtxPushCurrent first: each thread has its "
                             "own current context");
    else
        finding_fix(finding, "get a context with cuDevicePrimaryCtxRetain, and make it current "
                             "with cuCtxSetCurrent");
    return true;
}
