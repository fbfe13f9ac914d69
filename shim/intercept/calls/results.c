#include "intercept/calls/results.h"

#include "engine/guard.h"
#include "engine/policy.h"
#include "events/events.h"
#include "intercept/calls/exact_mode.h"
#include "intercept/calls/sync_mode.h"
#include "intercept/calls/trace.h"
#include "record/places/thread.h"
#include "record/resources/contexts.h"
#include "record/resources/handles.h"
#include "record/resources/registrations.h"
#include "system/driver/driver_log.h"

void (*failure_taker)(const struct call *call);

void record(recorder *function, const struct call *call) {
    struct guard guard;
    if (!guard_enter(&guard))
        return;
    function(call);
    guard_leave(&guard);
}

int driver_returned(const struct call *call, int code) {
    struct guard guard;
    if (failure_taker)
        failure_taker(call);
    if (exact_may_change(call_is(call, CALL_WAITS), code) && guard_enter(&guard)) {
        code = exact_outcome(call, call_is(call, CALL_WAITS), code);
        guard_leave(&guard);
    }
    trace_call(call, code);
    if (!code)
        return 0;
    if (code == CUDA_ERROR_DEINITIALIZED)
        record(late_call_note, call);
    if (!policy_is_answer(call->api, code)) {
        /* The shim's own questions fail too, and their log lines are not the program's. */
        if (!guard_enter(&guard))
            return code;
        note_blocking_fault(call, code);
        driver_call_failed(call, code);
        guard_leave(&guard);
    }
    if (!this_thread.has_deferred)
        driver_log_clear();
    return code;
}

void runtime_returned(const struct call *call, int code) {
    struct guard guard;
    bool has_deferred = this_thread.has_deferred;
    this_thread.has_deferred = false;
    if (failure_taker)
        failure_taker(call);
    trace_call(call, code);
    if (code == cudaErrorCudartUnloading && !call_is(call, CALL_FETCHES_ERROR))
        record(late_call_note, call);
    if (code && !policy_is_answer(call->api, code) && guard_enter(&guard)) {
        if (!error_was_fetched(call, code))
            runtime_call_failed(call, code, has_deferred);
        guard_leave(&guard);
    }
    driver_log_clear();
}

void dead_handle_passed(const struct call *call) {
    record(check_for_dead_handle, call);
}

void note_time(struct call *call) {
    call->began = handles_clock();
}

void note_context(struct call *call) {
    struct guard guard;
    note_time(call);
    if (!guard_enter(&guard))
        return;
    call->context_number = call_has(call, ARG_CONTEXT)
                               ? contexts_living_number(call_word(call, ARG_CONTEXT))
                               : contexts_living_primary(call_int(call, ARG_DEVICE));
    guard_leave(&guard);
}

void fatbin_registered(word handle, word wrapper) {
    struct guard guard;
    if (!guard_enter(&guard))
        return;
    registrations_add_fatbin(handle, (const void *)wrapper);
    guard_leave(&guard);
}

void forget_fatbin(struct call *call) {
    record(fatbin_unregistered, call);
}
