#include "hook/failure.h"

#include "base/codes.h"
#include "diagnose/finding.h"
#include "hook/driver_route.h"
#include "hook/fault.h"
#include "hook/guard.h"
#include "hook/investigate.h"
#include "hook/loader.h"
#include "hook/record.h"
#include "hook/thread.h"
#include "hook/trace.h"
#include "report/ledger.h"
#include "report/policy.h"
#include "report/report.h"
#include "state/captures.h"
#include "system/driver_log.h"

enum {
    MOST_COUNTED_TRIES = 9,
};

/* A driver failure beneath a shared runtime waits for the runtime's answer: the runtime may get
 * over it, and otherwise the two are one finding. */
struct deferred {
    struct call call;
    int code;
};

static struct per_thread deferred_failures;

static uint64_t fingerprint(const struct call *call) {
    word handles[] = {call->context,   call->stream,   call->event,
                      call->end_event, call->function, call->module};
    return hash_bytes(call->api, handles, sizeof handles);
}

static void count_allocation(const struct call *call, int code) {
    if (!is_allocation(call) || code != CODE_OUT_OF_MEMORY)
        return;
    bool is_host = call->role == ROLE_HOST_MEMORY;
    if (call->size < this_thread.failed_size || is_host != this_thread.host_memory_failed)
        this_thread.failed_allocations = 0;
    if (this_thread.failed_allocations < MOST_COUNTED_TRIES)
        this_thread.failed_allocations++;
    this_thread.failed_size = call->size;
    this_thread.host_memory_failed = is_host;
}

void forget_failures(void) {
    for (int device = 0; device < MOST_GPUS; device++)
        forget_fault(device);
    this_thread.last.entry = this_thread.last_in_runtime.entry = this_thread.allocation_entry = 0;
}

void conclude(struct failure *failure) {
    const struct call *outer = failure_outer(failure);
    const struct call *inner = failure->driver ? failure->driver : failure->runtime;
    uint64_t announced = this_thread.announced;
    this_thread.announced = 0;
    if (!outer) {
        investigate(failure);
        return;
    }
    if (!failure->driver || announced != fingerprint(failure->driver)) {
        count_allocation(inner, failure->code);
        this_thread.last.entry =
            code_is_sticky(failure->code) ? investigate_fault(failure) : investigate(failure);
    }
    this_thread.last = (struct last_failure){
        .code = failure->code,
        .api = outer->api,
        .entry = this_thread.last.entry,
        .launches_before = this_thread.launches,
        .caller = failure->addresses[0],
        .link = outer->link,
        .was_launch = outer->role == ROLE_LAUNCH || outer->api == API___cudaGetKernel,
    };
    if (failure->runtime) {
        this_thread.last.origin =
            (struct origin){sites_intern(failure->addresses, failure->depth, loader_unloads()),
                            outer->api, this_thread_id()};
        this_thread.last_in_runtime = this_thread.last;
    }
    if (is_allocation(inner) && failure->code == CODE_OUT_OF_MEMORY)
        this_thread.allocation_entry = this_thread.last.entry;
    /* The allocator has given up, so its next failure is a first try again. */
    if (is_allocation(inner) && !ledger_was_held(this_thread.last.entry))
        this_thread.failed_allocations = 0;
}

static bool defer(const struct call *call, int code) {
    struct deferred *deferred = per_thread_get(&deferred_failures, sizeof *deferred);
    if (deferred)
        *deferred = (struct deferred){*call, code};
    this_thread.deferred = deferred != NULL;
    return this_thread.deferred;
}

static bool echoes_failed_input(const struct call *call, int code) {
    return call->api == API_cuLinkComplete && call->link == this_thread.last.link &&
           code == this_thread.last.code;
}

/* Runtime 11 carries on with the NULL module that its failed load left behind. */
static bool lacks_module(const struct call *call) {
    return call->has & HAS_MODULE && !call->module;
}

void driver_returned(const struct call *call, int code) {
    struct guard guard;
    trace_call(call, code);
    if (!code)
        return;
    if (policy_ignores(call->api, code)) {
        if (!this_thread.deferred)
            driver_log_clear();
        return;
    }
    if (!guard_enter(&guard))
        return;
    if (captures_active)
        failed_in_capture(call, code);
    if (echoes_failed_input(call, code) || (lacks_module(call) && this_thread.last.code == NO_CODE))
        report_repeat(this_thread.last.entry);
    else if (!this_thread.runtime_api || !defer(call, code))
        conclude(&(struct failure){.driver = call, .code = code});
    if (!this_thread.deferred)
        driver_log_clear();
    guard_leave(&guard);
}

static const struct call *take_deferred(int code) {
    const struct deferred *deferred =
        this_thread.deferred ? per_thread_find(&deferred_failures) : NULL;
    this_thread.deferred = false;
    if (!deferred || !code)
        return NULL;
    /* The runtime has codes of its own for some failures of code to load. */
    bool load_failed = code_concerns_image(deferred->code) || lacks_module(&deferred->call);
    bool same = deferred->code == code || (load_failed && code_concerns_image(code));
    return same ? &deferred->call : NULL;
}

static bool is_error_query(int api) {
    return api == API_cudaGetLastError || api == API_cudaPeekAtLastError;
}

/* CUDA 13 makes two calls of one <<<>>>, and the second only repeats the first. Under CUPTI the
 * first shows only as the driver call beneath it. */
static bool completes_failed_launch(const struct call *call, int code) {
    const struct last_failure *last = &this_thread.last;
    if (call->role != ROLE_LAUNCH || last->launches_before != this_thread.launches)
        return false;
    return last->api == API___cudaGetKernel ||
           (last->api == API_cuLibraryGetKernel && last->code == code &&
            !ledger_was_held(last->entry));
}

static bool is_checked_elsewhere(const struct last_failure *failure) {
    uintptr_t caller;
    struct loaded_segment code;
    return capture_stack(&caller, 1) && loaded_find(failure->caller, &code) &&
           (caller < code.start || caller >= code.end);
}

/* After a sound launch, a check gets an error that was not meant for it. That is no news if the
 * error is another launch's, or one that every call returns. */
static void error_fetched(const struct call *call, const struct last_failure *last) {
    bool launched_since = last->launches_before != this_thread.launches;
    bool is_news = !last->was_launch && !code_is_sticky(last->code) && last->entry;
    ledger_checked(last->entry);
    if (launched_since && is_news)
        investigate(&(struct failure){.moment = MOMENT_STALE_CHECK,
                                      .runtime = call,
                                      .code = last->code,
                                      .earlier = last->origin,
                                      .earlier_entry = last->entry});
    if (launched_since || is_checked_elsewhere(last))
        release_held(last->entry);
}

static void runtime_failed(const struct call *call, const struct call *driver, int code) {
    if (is_error_query(call->api) && code == this_thread.last_in_runtime.code) {
        error_fetched(call, &this_thread.last_in_runtime);
    } else if (completes_failed_launch(call, code)) {
        this_thread.last.code = code;
        this_thread.last.api = call->api;
        this_thread.last.was_launch = true;
        this_thread.last_in_runtime = this_thread.last;
    } else {
        conclude(&(struct failure){.driver = driver, .runtime = call, .code = code});
    }
}

void runtime_returned(const struct call *call, int code) {
    struct guard guard;
    const struct call *driver = take_deferred(code);
    trace_call(call, code);
    if (code && !policy_ignores(call->api, code) && guard_enter(&guard)) {
        runtime_failed(call, driver, code);
        guard_leave(&guard);
    }
    driver_log_clear();
}

void conclude_before_call(const struct call *call, word dead) {
    struct call runtime = {.api = this_thread.runtime_api};
    this_thread.last.entry = investigate(&(struct failure){.moment = MOMENT_BEFORE_CALL,
                                                           .driver = call,
                                                           .runtime = runtime.api ? &runtime : NULL,
                                                           .dead_handle = dead,
                                                           .code = NO_CODE});
    this_thread.announced = fingerprint(call);
}

void notice_private_load(const struct call *call) {
    /* A shared runtime's own answer says more, so only a static one is judged by the log. */
    if (this_thread.runtime_api || !driver_serves_runtime_11() ||
        !driver_log_mentions("No device code available"))
        return;
    conclude(&(struct failure){.moment = MOMENT_PRIVATE_LOAD, .driver = call, .code = NO_CODE});
    driver_log_clear();
}
