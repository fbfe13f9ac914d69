#include "intercept/calls/exact_mode.h"

#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "api/codes.h"
#include "engine/causes/announce.h"
#include "engine/guard.h"
#include "record/resources/contexts.h"
#include "record/work/faults.h"
#include "report/output/settings.h"
#include "report/output/sink.h"
#include "system/driver/driver.h"
#include "system/driver/dumps.h"

enum {
    PATIENCE_MILLISECONDS = 120 * 1000,
    IDLE_LOOKS = 10,
    MOST_LOOKS = 1000,
};

/* Stays set once a context may have been made with dumps on. */
static atomic_bool is_guarding;
/* What waits return if the driver never poisons the context. */
static atomic_int owed_code;

static void decline(const char *why) {
    sink_note("GPUSHIM_EXACT: %s. Continuing without exact mode", why);
}

void exact_start(const struct call *call) {
    static atomic_bool attempted;
    if (!settings()->exact || atomic_exchange(&attempted, true))
        return;
    const char *obstacle = dumps_obstacle();
    if (obstacle || !dumps_enable()) {
        decline(obstacle ? obstacle : "this driver does not accept the settings for a small dump");
        return;
    }
    is_guarding = true;
    settings_watch_all = true;
}

void exact_check_context(const struct call *call) {
    dumps_expect_another();
    if (dumps_are_enabled() && !faults_can_be_asked_for() && dumps_disable(call_result(call)))
        decline("the kernel module does not report faults here, so a GPU core dump would hide a "
                "fault from the program");
}

void exact_make_way(struct call *call) {
    struct guard guard;
    struct context first;
    if (!dumps_are_enabled() || !guard_enter(&guard))
        return;
    if (dumps_disable(0)) {
        is_guarding = contexts_list_living(&first, 1) > 0;
        decline("the program has its own core dump settings");
    }
    guard_leave(&guard);
}

/* A question that waits for nothing, and that a poisoned context answers with its error. */
static int state_of_current_context(void) {
    size_t limit;
    int code = DRIVER_ASK(cuCtxGetLimit, &limit, CU_LIMIT_STACK_SIZE);
    return code_is_sticky(code) ? code : 0;
}

static int state_of_context(word context) {
    CUcontext popped;
    if (DRIVER_ASK(cuCtxPushCurrent_v2, (CUcontext)context))
        return 0;
    int code = state_of_current_context();
    (void)DRIVER_ASK(cuCtxPopCurrent_v2, &popped);
    return code;
}

static bool any_context_is_poisoned(void) {
    struct context living[16];
    for (int i = 0, count = contexts_list_living(living, COUNT_OF(living)); i < count; i++)
        if (living[i].kind != CONTEXT_GREEN && state_of_context(living[i].handle))
            return true;
    return false;
}

/* A stream or an event may belong to another context than the current one. */
static int state_for(const struct call *call) {
    unsigned flags;
    int code = call_word(call, ARG_STREAM) > PER_THREAD_STREAM
                   ? DRIVER_ASK(cuStreamGetFlags, call_pointer(call, ARG_STREAM), &flags)
               : call_word(call, ARG_EVENT)
                   ? DRIVER_ASK(cuEventQuery, call_pointer(call, ARG_EVENT))
               : call_word(call, ARG_CONTEXT) ? state_of_context(call_word(call, ARG_CONTEXT))
                                              : state_of_current_context();
    return code_is_sticky(code) ? code : 0;
}

/* The driver's thread stays in libcudadebugger after the error has arrived. If the program exits
 * meanwhile, that library's destructors run, and the thread crashes. */
static void wait_for_dumping_thread(void) {
    static atomic_bool has_waited;
    for (int looks = 0, idle = 0; !has_waited && idle < IDLE_LOOKS && looks < MOST_LOOKS; looks++) {
        idle = dumps_thread_is_busy() ? 0 : idle + 1;
        syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = 10000000}, NULL);
    }
    has_waited = true;
}

/* The driver's own thread makes the dump, and then poisons the context. */
static void wait_for_dump(void) {
    int waited = 0;
    while (!state_of_current_context() && !any_context_is_poisoned() &&
           waited++ < PATIENCE_MILLISECONDS)
        syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = 1000000}, NULL);
    if (waited > PATIENCE_MILLISECONDS)
        owed_code = CUDA_ERROR_LAUNCH_FAILED;
    faults_settle();
}

bool exact_may_change(bool has_waited, int code) {
    return is_guarding && (code ? code_is_sticky(code) : has_waited);
}

int exact_outcome(const struct call *call, bool has_waited, int code) {
    static atomic_bool any_fault;
    if (!exact_may_change(has_waited, code))
        return code;
    if (!code && faults_are_pending()) {
        any_fault = true;
        wait_for_dump();
    }
    /* Another thread may have settled the fault since this call returned. */
    if (!code && any_fault)
        code = owed_code ? owed_code : state_for(call);
    if (code_is_sticky(code))
        wait_for_dumping_thread();
    /* After a dump, a failed assert arrives as a trap. */
    return code == CUDA_ERROR_LAUNCH_FAILED && faults_saw_assertion() ? CUDA_ERROR_ASSERT : code;
}

void exact_finish_first(struct call *call) {
    struct guard guard;
    if (LIKELY(!is_guarding) || !guard_enter(&guard))
        return;
    if (call_is(call, CALL_RESETS) && driver_current_device() == call_int(call, ARG_DEVICE))
        (void)DRIVER_ASK(cuCtxSynchronize);
    if (faults_are_pending() && !owed_code && driver_is_initialized()) {
        wait_for_dump();
        wait_for_dumping_thread();
    }
    guard_leave(&guard);
}

bool exact_is_dumping(void) {
    struct guard guard;
    if (!is_guarding || !guard_enter(&guard))
        return false;
    bool is_dumping = !was_announced(DIAGNOSIS_DEVICE_FAULT) && faults_are_pending();
    guard_leave(&guard);
    return is_dumping;
}
