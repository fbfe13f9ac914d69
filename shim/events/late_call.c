/* A call from a destructor or an exit handler failed because CUDA had shut down. Nearly every
 * program makes some, so they are only noted, and the last is explained if the program then gives
 * up. */
#include "events/events.h"

static THREAD_LOCAL struct origin last;
static atomic_bool was_failing_already;

/* A runtime's own unloading comes after the program's destructors, and is never checked. */
void late_call_note(const struct call *call) {
    bool is_runtimes_own = call_is(call, CALL_LOADS_CODE) ||
                           (call_is(call, CALL_DESTROYS) && call_has(call, ARG_DEVICE));
    if (!is_runtimes_own)
        last = origin_here(call->api);
}

static void note_status(int status, void *unused) {
    was_failing_already = status & 0xff;
}

/* A recorder, for cuInit. This handler comes after the driver's own, so it runs before it. */
void watch_for_shutdown(const struct call *call) {
    static atomic_bool is_watching;
    if (!atomic_exchange(&is_watching, true))
        on_exit(note_status, NULL);
}

static void at_exit(int status) {
    struct call call = {.api = last.api};
    struct event event = {.kind = &event_late_call, .at = &last, .code = CUDA_ERROR_DEINITIALIZED};
    *(last.api < DRIVER_API_COUNT ? &event.driver : &event.runtime) = &call;
    if (status && last.thread && !was_failing_already)
        investigate_afresh(&event);
}

static void describe(struct inquiry *inquiry, struct finding *finding) {
    finding_headline(finding, "%s was called at exit, after CUDA had shut down",
                     inquiry_call_name(inquiry));
    cause_at_call(finding, inquiry);
    finding_note(
        finding, "why",
        "CUDA shuts down before the destructors of objects that were created before it started");
    finding_fix(finding, "do that work before main returns, not in a static object's destructor");
    finding_fix(finding, "if it only releases resources, ignore %s there",
                in_callers_api(inquiry, "cudaErrorCudartUnloading", "CUDA_ERROR_DEINITIALIZED"));
}

const struct event_kind event_late_call = {
    .diagnosis = DIAGNOSIS_AFTER_SHUTDOWN,
    .describe = describe,
    .call_text = call_returned,
    .at_exit = at_exit,
};
