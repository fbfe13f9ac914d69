/* An event that is NULL, or that cannot be timed. */
#include "checks/check.h"
#include "evidence/inquiry/handles.h"

struct facts {
    bool is_timing; /* the call takes a start and an end */
    struct handle_facts events[2];
    bool was_never_recorded[2];
};

enum {
    IS_NULL = 1,
    TIMING_DISABLED,
    NEVER_RECORDED,
    OF_END = 4, /* added to the others */
};

/* Asking for the time from an event to itself fails only if it was never recorded. */
static bool was_never_recorded(const struct handle_facts *event) {
    float milliseconds;
    CUevent handle = (CUevent)event->record.value;
    return event->state == HANDLE_LIVING && !(event->record.flags & HANDLE_TIMING_DISABLED) &&
           DRIVER_ASK(cuEventElapsedTime, &milliseconds, handle, handle) ==
               CUDA_ERROR_INVALID_HANDLE;
}

static void gather(struct inquiry *inquiry, struct facts *facts) {
    facts->is_timing = call_has(inquiry->call, ARG_END_EVENT);
    facts->events[0] = handle_argument(inquiry, ARG_EVENT);
    facts->events[1] = handle_argument(inquiry, ARG_END_EVENT);
    for (int i = 0; facts->is_timing && i < 2; i++)
        facts->was_never_recorded[i] = was_never_recorded(&facts->events[i]);
}

static int judge(const struct facts *facts) {
    for (int i = 0; i < 2; i++) {
        const struct handle_facts *event = &facts->events[i];
        if (event->state == HANDLE_NULL)
            return IS_NULL + i * OF_END;
        if (facts->is_timing && event->state == HANDLE_LIVING &&
            event->record.flags & HANDLE_TIMING_DISABLED)
            return TIMING_DISABLED + i * OF_END;
        if (facts->was_never_recorded[i])
            return NEVER_RECORDED + i * OF_END;
    }
    return NO_RULE;
}

static void describe(struct inquiry *inquiry, const struct facts *facts, int rule,
                     struct finding *finding) {
    const struct handle_facts *event = &facts->events[rule / OF_END];
    const char *key = !facts->is_timing ? "event" : rule & OF_END ? "end" : "start";
    const char *subject =
        facts->is_timing ? format(finding->arena, "the %s event", key) : "the event";
    if (rule % OF_END == IS_NULL) {
        finding_headline(finding, "%s is NULL", subject);
        cause_at_call(finding, inquiry);
        finding_fix(
            finding,
            call_is(inquiry->call, CALL_DESTROYS)
                ? "destroy it only if it is not NULL, as it is in an object that was moved from"
                : "create the event first, and check that creating it succeeded");
        return;
    }
    if (rule % OF_END == TIMING_DISABLED) {
        finding_headline(finding, "%s was created with timing disabled", subject);
        finding_fix(finding, "create it without %s",
                    in_callers_api(inquiry, "cudaEventDisableTiming", "CU_EVENT_DISABLE_TIMING"));
    } else {
        finding_headline(finding, "%s has never been recorded", subject);
        finding_fix(
            finding,
            "record both events, and wait for the second, before querying the elapsed time");
    }
    cause_at_place(finding, place_of(finding->arena, event->record.created));
    add_handle(finding, key, event);
    add_earlier(finding, inquiry);
}

CHECK(bad_event, .diagnosis = DIAGNOSIS_BAD_EVENT, .codes = {CUDA_ERROR_INVALID_HANDLE});
