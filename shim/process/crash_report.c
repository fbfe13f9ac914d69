#include "process/crash_report.h"

#include <dlfcn.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "engine/guard.h"
#include "events/events.h"
#include "intercept/hangs/wait_log.h"
#include "process/crashed_call.h"
#include "process/exits.h"
#include "record/places/thread.h"
#include "record/resources/start.h"
#include "record/work/communicators.h"
#include "report/output/settings.h"
#include "report/output/sink.h"
#include "system/os/own_stack.h"
#include "system/os/process.h"

enum {
    FRAMES_OF_RAISE = 4,
    MOST_IDLE_MILLISECONDS = 2000,
    MOST_MILLISECONDS = 15000,
};

static atomic_bool is_claimed;

/* In memory that the copies share with the original. */
struct report_job {
    const siginfo_t *info;
    const void *context;
    struct host_crash crash;
    atomic_bool is_settled; /* it has been reported, or is not to be */
};

static bool is_raising(const struct interrupted *stack) {
    static const char raisers[][8] = {"abort", "raise", "gsignal", "kill"};
    Dl_info found;
    for (int i = 0; i < MIN(stack->depth, FRAMES_OF_RAISE); i++)
        for (size_t n = 0;
             dladdr((void *)(stack->addresses[i] - 1), &found) && n < COUNT_OF(raisers); n++)
            if (equals(found.dli_sname, raisers[n]))
                return true;
    return false;
}

/* A handler such as Python's faulthandler restores the default action and raises the signal again,
 * so the first signal is the one to look at. False if that was sent by another process. */
static bool find_crash(struct report_job *job) {
    struct host_crash *crash = &job->crash;
    const void *context = job->context;
    if (job->info->si_code > 0) {
        crash->fault = signal_page_fault(context);
        crash->fault.is_known = job->info->si_code != SI_KERNEL;
        crash->fault.address = (word)job->info->si_addr;
        unwind_interrupted(0, &crash->stack);
        return true;
    }
    if (signal_follows_system_call(context))
        unwind_interrupted(1, &crash->stack);
    if (crash->stack.handlers_stack_pointer)
        context = signal_context_at(crash->stack.handlers_stack_pointer);
    else
        unwind_interrupted(0, &crash->stack);
    struct page_fault fault = signal_page_fault(context);
    if (crash->signal != SIGABRT)
        crash->fault = fault;
    return fault.has_happened || is_raising(&crash->stack);
}

/* A watchdog aborts when it has waited too long, and the hang report covers that. */
static bool is_programs_own_abort(const struct host_crash *crash) {
    return crash->signal == SIGABRT &&
           (exits_saw_assertion() || (settings()->on_finding == ON_FINDING_ABORT && causes_count) ||
            waits_were_logged() || communicators_used());
}

static void report_in_full(struct report_job *job) {
    struct guard guard;
    int status = 128 + job->crash.signal;
    job->is_settled = is_programs_own_abort(&job->crash);
    if (!find_crash(job)) {
        job->is_settled = true;
        return;
    }
    /* This fails if the shim itself has crashed, whose tables are then not to be trusted. */
    if (!guard_enter(&guard))
        return;
    job->is_settled |= crash_is_explained(&job->crash);
    exits_announce_crash(status);
    if (!job->is_settled) {
        crashed_calls_recover(&job->crash);
        host_crashed(&job->crash);
    }
    job->is_settled = true;
    exits_log_crash(status);
    sink_wait_for_run();
}

static void report_briefly(struct report_job *job) {
    host_crashed_with_damage(&job->crash);
}

static void leave_quietly(int number, siginfo_t *info, void *context) {
    syscall(SYS_exit_group, 0);
}

/* Its own crash must leave no core dump, and must not reach the program's handlers. */
static void become_reporter(int original) {
    static const int own_faults[] = {SIGSEGV, SIGBUS, SIGABRT, SIGILL, SIGFPE, SIGTRAP};
    for (size_t i = 0; i < COUNT_OF(own_faults); i++)
        signal_catch(own_faults[i], leave_quietly);
    /* Only the original would end it if it blocked, and a launcher may kill that meanwhile. */
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != original)
        syscall(SYS_exit_group, 0);
    process_speak_for(original);
    driver_forbid_calls(true);
}

/* A copy has one thread, so one that uses no CPU is likely blocked forever. */
static void wait_for_reporter(int reporter) {
    uint64_t start = clock_milliseconds();
    uint64_t last_active = start;
    struct timespec last = {0};
    clockid_t clock = CLOCK_MONOTONIC;
    clock_getcpuclockid(reporter, &clock);
    while (!syscall(SYS_wait4, reporter, NULL, WNOHANG | __WALL, NULL)) {
        struct timespec used = {0};
        clock_gettime(clock, &used);
        uint64_t now = clock_milliseconds();
        last_active = used.tv_nsec != last.tv_nsec ? now : last_active;
        last = used;
        if (now - last_active > MOST_IDLE_MILLISECONDS || now - start > MOST_MILLISECONDS) {
            kill(reporter, SIGKILL);
            syscall(SYS_wait4, reporter, NULL, WNOHANG | __WALL, NULL);
            return;
        }
        syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = 2000000}, NULL);
    }
}

/* Unlike fork, this runs no fork handlers, sends no SIGCHLD, and is hidden from wait and gdb. */
static void run_in_copy(void (*work)(struct report_job *job), struct report_job *job) {
    int original = getpid();
    long reporter = syscall(SYS_clone, CLONE_UNTRACED, 0, 0, 0, 0);
    if (!reporter) {
        become_reporter(original);
        work(job);
        syscall(SYS_exit_group, 0);
    }
    if (reporter > 0)
        wait_for_reporter((int)reporter);
}

static struct {
    const siginfo_t *info;
    const void *context;
} arrived;

static void report(void *unused) {
    struct report_job *job =
        mmap(NULL, sizeof *job, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (job == MAP_FAILED)
        return;
    job->info = arrived.info;
    job->context = arrived.context;
    job->crash.signal = arrived.info->si_signo;
    job->crash.is_forked = start_get() && start_get()->pid != getpid();
    (void)this_thread_id(); /* so that the copy knows the original's */
    run_in_copy(report_in_full, job);
    if (!job->is_settled && !job->crash.is_forked)
        run_in_copy(report_briefly, job);
    munmap(job, sizeof *job);
}

void crash_report(const siginfo_t *info, const void *context) {
    /* The handler may be on an alternate stack of a few KiB. */
    static _Alignas(16) char stack[256 * KIB];
    /* Before the claim, or a thread that crashes in between would end the process at once. */
    if (!is_claimed)
        exits_hold(2 * MOST_MILLISECONDS);
    if (atomic_exchange(&is_claimed, true)) {
        exits_wait_for_death();
        return;
    }
    arrived.info = info;
    arrived.context = context;
    call_on_stack(NULL, report, stack + sizeof stack);
    exits_hold(0);
}

void crash_report_after_fork(void) {
    is_claimed = false;
}
