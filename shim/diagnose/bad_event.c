#include "base/codes.h"
#include "diagnose/diagnose.h"

static bool blame(const struct facts *facts, struct finding *finding, const char *key,
                  const struct handle_facts *event) {
    bool timing = facts->end_event.state != HANDLE_ABSENT;
    const char *subject = timing ? format(finding->arena, "the %s event", key) : "the event";
    if (event->state == HANDLE_NULL) {
        finding_begin(finding, DIAGNOSIS_BAD_EVENT, "%s is NULL", subject);
        cause_at_call(finding, facts);
        finding_fix(finding, "create the event first, and check that creating it succeeded");
        return true;
    }
    if (!timing || event->state != HANDLE_LIVING)
        return false;
    if (event->record.flags & HANDLE_TIMING_DISABLED) {
        finding_begin(finding, DIAGNOSIS_BAD_EVENT, "%s was created with timing disabled", subject);
        finding_fix(finding, "create it without %s",
                    in_callers_api(facts, "cudaEventDisableTiming", "CU_EVENT_DISABLE_TIMING"));
    } else if (event->never_recorded) {
        finding_begin(finding, DIAGNOSIS_BAD_EVENT, "%s has never been recorded", subject);
        finding_fix(finding,
                    "record both events, and wait for the second, before asking for the time");
    } else {
        return false;
    }
    finding_cause(finding, "%s", finding->summary);
    cause_at_place(finding, &event->created);
    describe_handle(finding, facts, key, event);
    describe_earlier(finding, facts);
    return true;
}

bool diagnose_bad_event(const struct facts *facts, struct finding *finding) {
    if (facts->code != CODE_INVALID_HANDLE)
        return false;
    if (facts->end_event.state == HANDLE_ABSENT)
        return blame(facts, finding, "event", &facts->event);
    return blame(facts, finding, "start", &facts->event) ||
           blame(facts, finding, "end", &facts->end_event);
}
