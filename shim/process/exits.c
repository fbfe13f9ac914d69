/* A program that gives up often skips its exit handlers, so _exit, abort and a failed assert are
 * watched too. Each hook ends in a jump, and so leaves no frame in a backtrace. */
#include "process/exits.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "engine/causes/ending.h"
#include "engine/guard.h"
#include "engine/ranks/communicator_log.h"
#include "engine/ranks/rank_log.h"
#include "events/events.h"
#include "intercept/hangs/pending_calls.h"
#include "intercept/hangs/wait_log.h"
#include "intercept/routes/driver_route.h"
#include "intercept/routes/loader_hooks.h"
#include "process/under_run.h"
#include "report/output/sink.h"
#include "report/render_json.h"
#include "system/driver/dumps.h"
#include "system/loader/loader.h"
#include "system/os/own_stack.h"
#include "system/os/signals.h"

#define ABORTED (128 + SIGABRT)

/* A child of vfork shares its parent's memory, and must not log the parent's causes or its exit. */
static atomic_int owner, ended_in;
static atomic_bool saw_assertion;
static _Atomic uint64_t held_until;

#define ADDRESS(name) &event_##name,
static const struct event_kind *const kinds[] = {EVENT_KINDS(ADDRESS)};

static NOINLINE void log_exit(int status) {
    static char space[64 * KIB];
    struct arena arena = {space, space + sizeof space, false};
    struct value *line = log_line_new(&arena, "exit");
    value_set_int(line, "status", status);
    sink_json(log_line_text(&arena, line));
}

static bool has_logged(void) {
    return causes_count || waits_were_logged() || communicators_used();
}

/* A signal may have interrupted malloc or the loader, so its handler only writes what is ready. */
static NOINLINE void end_here(int status, bool runs_exit_handlers) {
    struct guard guard;
    exits_wait_for_death();
    dumps_remove();
    if (!(driver_is_connected() || start_may_have_failed() || ending_is_awaited || has_logged()) ||
        owner != getpid() || !guard_enter(&guard))
        return;
    if (atomic_exchange(&ended_in, owner) != owner) {
        bool may_allocate = !unwind_meets_signal_frame();
        if (may_allocate && !status)
            pending_end_loop();
        for (size_t i = 0; may_allocate && i < COUNT_OF(kinds); i++)
            if (kinds[i]->at_exit)
                kinds[i]->at_exit(status);
        communicator_log_at_exit(may_allocate && runs_exit_handlers);
        announce_exit(status);
        if (has_logged() && sink_wants_json())
            log_exit(status);
    }
    guard_leave(&guard);
}

static void end_in_handler(void *status) {
    end_here((int)(word)status, false);
}

/* A handler's alternate stack may have only a few KiB. No signal must start over on it meanwhile.
 */
static NOINLINE void end(int status, bool runs_exit_handlers) {
    static _Alignas(16) char stack[128 * KIB];
    static atomic_bool is_taken;
    word mask = ~(word)0;
    if (!signal_is_on_alternate_stack()) {
        end_here(status, runs_exit_handlers);
    } else if (!atomic_exchange(&is_taken, true)) {
        syscall(SYS_rt_sigprocmask, SIG_SETMASK, &(word){mask}, &mask, sizeof mask);
        call_on_stack((void *)(word)status, end_in_handler, stack + sizeof stack);
        syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
        is_taken = false;
    }
}

static void at_exit(int status, void *unused) {
    after_dlopen();
    under_run_finish();
    end(status & 0xff, true);
}

/* Registered before main's handlers and the loader's own, so it runs after them all. */
void exits_watch(void) {
    owner = getpid();
    on_exit(at_exit, NULL);
    at_quick_exit(exits_wait_for_death);
}

void exits_after_fork(void) {
    owner = getpid();
    held_until = 0;
}

bool exits_saw_assertion(void) {
    return saw_assertion;
}

void exits_hold(unsigned milliseconds) {
    held_until = clock_milliseconds() + milliseconds + 1000;
}

void exits_wait_for_death(void) {
    while (held_until && owner == getpid() && clock_milliseconds() < held_until)
        syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = 10000000}, NULL);
}

void exits_announce_crash(int status) {
    if (ended_in != owner)
        announce_exit(status);
}

void exits_log_crash(int status) {
    if (ended_in != owner && has_logged() && sink_wants_json())
        log_exit(status);
}

/* Under other names, since a function that is declared never to return is not left by a jump. */
EXPORT void watched_exit(int status) __asm__("_exit");
EXPORT void watched_c99_exit(int status) __asm__("_Exit");
EXPORT void watched_abort(void) __asm__("abort");
EXPORT void watched_assert(const char *condition, const char *file, unsigned line,
                           const char *function) __asm__("__assert_fail");

void watched_exit(int status) {
    end(status & 0xff, false);
    ((__typeof__(&watched_exit))loader_next(NEXT_EXIT))(status);
}

void watched_c99_exit(int status) {
    watched_exit(status);
}

void watched_abort(void) {
    /* A runtime's own crash handler is ending the process, with no room for another signal's frame.
     */
    if (signal_is_on_alternate_stack())
        signal_restore_default(SIGABRT);
    else
        rank_log_abort();
    end(ABORTED, false);
    ((__typeof__(&watched_abort))loader_next(NEXT_ABORT))();
}

void watched_assert(const char *condition, const char *file, unsigned line, const char *function) {
    saw_assertion = true;
    end(ABORTED, false);
    ((__typeof__(&watched_assert))loader_next(NEXT_ASSERT_FAIL))(condition, file, line, function);
}
