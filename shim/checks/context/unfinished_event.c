/* The time between two events, asked for before the GPU has reached them. */
#include "checks/check.h"
#include "evidence/inquiry/handles.h"

struct facts {
    bool is_timing;
};

enum {
    NOT_REACHED = 1,
};

static void gather(struct inquiry *inquiry, struct facts *facts) {
    facts->is_timing = call_is(inquiry->call, CALL_TIMES_EVENTS);
}

static int judge(const struct facts *facts) {
    return facts->is_timing ? NOT_REACHED : NO_RULE;
}

static void describe(struct inquiry *inquiry, const struct facts *facts, int rule,
                     struct finding *finding) {
    struct handle_facts end = handle_argument(inquiry, ARG_END_EVENT);
    finding_headline(finding, "the elapsed time was requested before both events completed");
    cause_at_call(finding, inquiry);
    add_handle(finding, "end", &end);
    finding_fix(finding, "call %s on the end event first",
                in_callers_api(inquiry, "cudaEventSynchronize", "cuEventSynchronize"));
}

CHECK(unfinished_event, .diagnosis = DIAGNOSIS_BAD_EVENT, .codes = {CUDA_ERROR_NOT_READY});
