#include "process/crash_signals.h"

#include <errno.h>
#include <sched.h>
#include <stdatomic.h>
#include <unistd.h>

#include "api/call.h"
#include "base/per_thread.h"
#include "base/readable.h"
#include "process/crash_report.h"
#include "system/loader/loader.h"
#include "system/os/signals.h"

enum {
    /* The holder may have left by longjmp, from a signal handler. */
    MOST_YIELDS = 10000,
};

static const int deadly[] = {SIGSEGV, SIGBUS, SIGABRT};

static atomic_bool is_watching, is_changing;
static THREAD_LOCAL int own_changes;

static void on_deadly_signal(int number, siginfo_t *info, void *context) {
    int saved_errno = errno;
    /* Another process's signal is not a crash. */
    if (info->si_code > 0 || info->si_pid == getpid())
        crash_report(info, context);
    signal_send_again(info);
    errno = saved_errno;
}

/* Not a mutex, since signal handlers change actions too. */
static void begin_change(void) {
    if (own_changes++)
        return;
    for (int yields = 0; atomic_exchange(&is_changing, true) && yields < MOST_YIELDS; yields++)
        sched_yield();
}

static void end_change(void) {
    if (!--own_changes)
        is_changing = false;
}

/* A recorder, for cuInit. Valgrind cannot follow the clone that makes the report. */
void crash_signals_start(const struct call *call);
void crash_signals_start(const struct call *call) {
    if (is_under_valgrind() || atomic_exchange(&is_watching, true))
        return;
    begin_change();
    for (size_t i = 0; i < COUNT_OF(deadly); i++)
        signal_replace_default(deadly[i], on_deadly_signal);
    end_change();
}

void crash_signals_after_fork(void) {
    is_changing = own_changes;
    crash_report_after_fork();
}

static bool is_deadly(int number) {
    return number == SIGSEGV || number == SIGBUS || number == SIGABRT;
}

/* The shim's handler is away while the program looks, so there is nothing to hide from it. */
static void step_aside(int number) {
    int saved_errno = errno;
    begin_change();
    if (is_watching)
        signal_restore_default(number);
    errno = saved_errno;
}

static void step_back(int number) {
    int saved_errno = errno;
    if (is_watching)
        signal_replace_default(number, on_deadly_signal);
    end_change();
    errno = saved_errno;
}

/* Under other names, since libc's headers redirect some of them. */
EXPORT int watched_sigaction(int number, const struct sigaction *action,
                             struct sigaction *old) __asm__("sigaction");
EXPORT sighandler_t watched_signal(int number, sighandler_t handler) __asm__("signal");
EXPORT sighandler_t watched_sysv_signal(int number, sighandler_t handler) __asm__("__sysv_signal");
EXPORT sighandler_t watched_bsd_signal(int number, sighandler_t handler) __asm__("bsd_signal")
    __attribute__((alias("signal")));
EXPORT sighandler_t watched_ssignal(int number, sighandler_t handler) __asm__("ssignal")
    __attribute__((alias("signal")));
EXPORT sighandler_t watched_public_sysv_signal(int number,
                                               sighandler_t handler) __asm__("sysv_signal")
    __attribute__((alias("__sysv_signal")));
EXPORT sighandler_t watched_sigset(int number, sighandler_t handler) __asm__("sigset");

int watched_sigaction(int number, const struct sigaction *action, struct sigaction *old) {
    __typeof__(&watched_sigaction) real = loader_next(NEXT_SIGACTION);
    if (!is_deadly(number))
        return real(number, action, old);
    step_aside(number);
    int result = real(number, action, old);
    step_back(number);
    return result;
}

static sighandler_t set_handler(enum next_function function, int number, sighandler_t handler) {
    __typeof__(&watched_signal) real = loader_next(function);
    if (!is_deadly(number))
        return real(number, handler);
    step_aside(number);
    sighandler_t old = real(number, handler);
    step_back(number);
    return old;
}

sighandler_t watched_signal(int number, sighandler_t handler) {
    return set_handler(NEXT_SIGNAL, number, handler);
}

sighandler_t watched_sysv_signal(int number, sighandler_t handler) {
    return set_handler(NEXT_SYSV_SIGNAL, number, handler);
}

sighandler_t watched_sigset(int number, sighandler_t handler) {
    return set_handler(NEXT_SIGSET, number, handler);
}
