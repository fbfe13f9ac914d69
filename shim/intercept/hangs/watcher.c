#include "intercept/hangs/watcher.h"

#include <poll.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "engine/causes/announce.h"
#include "engine/guard.h"
#include "engine/pinned_log.h"
#include "engine/ranks/communicator_log.h"
#include "events/events.h"
#include "intercept/calls/exact_mode.h"
#include "intercept/hangs/pauses.h"
#include "intercept/hangs/status_answer.h"
#include "intercept/hangs/stream_queries.h"
#include "intercept/hangs/wait_log.h"
#include "record/work/launches.h"
#include "report/output/settings.h"
#include "report/output/sink.h"
#include "system/driver/driver.h"
#include "system/os/own_thread.h"
#include "system/os/process.h"
#include "system/os/status_channel.h"

enum {
    LONGEST_ROUND_MILLISECONDS = 200,
    ROUNDS_TO_REPORT = 8,
    MOST_BLOCKED = 1024,
    ENVIRONMENT_ROOM = 256 * KIB,
};

static atomic_int started_in; /* a pid */
static atomic_bool is_running;

/* When a thread last made progress in CUDA. */
static uint64_t worked_at;

/* Stands for the whole process in the log, while it gives the GPU no work. */
static struct thread_progress idle;

static void start_afresh(struct thread_progress *progress, uint64_t now) {
    progress->seen_since = now;
    progress->was_held = progress->was_reported = false;
}

static void withdraw(struct thread_progress *progress, int code, uint64_t now) {
    struct guard guard;
    if ((progress->was_held || progress->is_orphaned) && guard_enter(&guard)) {
        TEMPORARY_ARENA(arena, ENVIRONMENT_ROOM);
        process_copy_environment(&arena);
        hang_withdraw(progress, code);
        process_drop_environment();
        guard_leave(&guard);
    }
    start_afresh(progress, now);
}

static void close_if_orphaned(struct thread_progress *progress, uint64_t now) {
    if (progress->is_orphaned)
        withdraw(progress, progress->is_polling ? WAIT_LEFT : WAIT_ABANDONED, now);
}

/* A loop has waited only for as long as it has kept asking. While other threads give the GPU work,
 * it may never see an idle stream, and that is not a stall. */
static uint64_t time_polling(struct thread_progress *progress, uint64_t now) {
    uint64_t last = progress->last_poll;
    uint64_t waited = last - MIN(last, progress->seen_since);
    bool has_stopped = now - MIN(now, last) > LOOP_ENDS_MILLISECONDS + waited / 2;
    struct guard guard;
    if (!progress->polls_for_library && worked_at <= progress->seen_since && !has_stopped)
        return waited;
    withdraw(progress, WAIT_LEFT, now);
    if (has_stopped && progress->query && !progress->polls_for_library && guard_enter(&guard)) {
        progress_leave_loop_for_query(progress);
        guard_leave(&guard);
    }
    return 0;
}

/* Returns how long the thread has been in its call, or 0 if its stack may not be read yet. */
static uint64_t look_at(struct thread_progress *progress, uint64_t now, uint64_t stopped_for) {
    uint64_t count = progress->count;
    bool has_only_ended = count == progress->released_count && count == progress->seen_count + 1;
    if (count != progress->seen_count && !has_only_ended)
        worked_at = progress->moved_at = now;
    if (count != progress->seen_count || !(count & 1)) {
        progress->seen_count = count;
        progress->was_flagged = false;
        start_afresh(progress, now);
        return 0;
    }
    progress->seen_since += stopped_for;
    if (progress->was_flagged)
        return progress->is_polling ? time_polling(progress, now) : now - progress->seen_since;
    progress->is_flagged = progress->was_flagged = true;
    return 0;
}

static bool is_to_report(uint64_t waited) {
    uint64_t asked = settings()->hang_milliseconds;
    return asked && waited >= asked;
}

static bool is_to_explain(const struct thread_progress *progress, uint64_t waited) {
    if (progress->was_held)
        return waited >= progress->explain_again_after ||
               (is_to_report(waited) && !progress->was_reported);
    return is_to_report(waited) || (waited >= progress_held_after() && sink_wants_json());
}

/* Static, since only the watcher has them and few of their pages are ever touched. */
static struct thread_progress *stuck[MOST_BLOCKED];
static struct blocked_call blocked[MOST_BLOCKED];

static int copy_calls(int count) {
    struct guard guard;
    int copied = 0;
    for (int i = 0; i < count && guard_enter(&guard); i++) {
        if (progress_copy_call(stuck[i], &blocked[copied])) {
            blocked[copied].milliseconds = stuck[i]->waited;
            stuck[copied++] = stuck[i];
        }
        guard_leave(&guard);
    }
    return copied;
}

/* The guard is entered for each thread by itself, since a fork waits for it. */
static void explain_one(struct thread_progress *progress, const struct hang *hang) {
    struct guard guard;
    bool reports = is_to_report(hang->call->milliseconds);
    if (!is_to_explain(progress, hang->call->milliseconds) || !guard_enter(&guard))
        return;
    progress->was_held = true;
    progress->was_reported |= reports;
    progress->explain_again_after = UINT64_MAX;
    bool was_printed = hang_explain(progress, hang, reports);
    guard_leave(&guard);
    if (was_printed)
        announce_stop_if_asked();
}

static void explain(int count) {
    struct guard guard;
    if (count && guard_enter(&guard)) {
        unsigned destinations = 0;
        for (int i = 0; i < count; i++)
            if (is_to_explain(stuck[i], blocked[i].milliseconds))
                destinations |= hang_destinations(&blocked[i]);
        communicator_log_now(destinations);
        guard_leave(&guard);
    }
    for (int i = 0; i < count; i++)
        explain_one(stuck[i], &(struct hang){.call = &blocked[i], blocked, count});
}

static void keep_log_current(uint64_t now, bool must_look) {
    struct guard guard;
    if (!guard_enter(&guard))
        return;
    for (struct thread_progress *each = progress_all(); each; each = each->next)
        if (each->was_held && now >= each->next_note)
            hang_goes_on(each);
    if (idle.was_held && now >= idle.next_note)
        hang_goes_on(&idle);
    communicator_log_quiet(progress_held_after());
    if (must_look)
        pauses_look(now);
    announce_overdue(true);
    if (pinned_log_is_due())
        pinned_log_write();
    guard_leave(&guard);
}

static bool log_is_behind(void) {
    struct guard guard;
    if (!(communicators_used() || causes_count) || !guard_enter(&guard))
        return false;
    bool is_behind = communicator_log_is_due(progress_held_after()) || announce_overdue(false);
    guard_leave(&guard);
    return is_behind;
}

/* A GPU that has failed may leave every call blocked, so that none returns the error. */
static bool hardware_has_just_failed(void) {
    static int last_xid;
    int xid = notifiers_read(NO_DEVICE).xid;
    bool is_new = xid != last_xid;
    last_xid = xid;
    return is_new && xid_of(xid).kind == XID_HARDWARE;
}

static void report_hardware(void) {
    struct guard guard;
    if (!guard_enter(&guard))
        return;
    look_for_unseen_fault(XID_HARDWARE, "by gpushim's watcher");
    guard_leave(&guard);
}

/* Fills `stuck`, and returns how many. Those that are `due` come first, so that threads which
 * always wait cannot crowd them out. */
static int find_stuck(uint64_t now, uint64_t stopped_for, int *due, bool *must_log) {
    int count = 0;
    for (struct thread_progress *each = progress_all(); each; each = each->next) {
        if (!each->is_polling)
            close_if_orphaned(each, now);
        progress_release_orphan(each);
        each->waited = look_at(each, now, stopped_for);
        *must_log |= each->was_held && now >= each->next_note;
        if (!each->waited || each->is_orphaned)
            continue;
        each->last_waited = each->waited;
        if (is_to_explain(each, each->waited) && *due < MOST_BLOCKED) {
            if (count < MOST_BLOCKED)
                stuck[count++] = stuck[*due];
            stuck[(*due)++] = each;
        } else if (count < MOST_BLOCKED) {
            stuck[count++] = each;
        }
    }
    return count;
}

/* An idle process may be a healthy server, so only GPUSHIM_HANG makes a finding of it. */
static bool is_idle_too_long(bool has_blocked_call, uint64_t now, uint64_t stopped_for) {
    idle.seen_since += stopped_for;
    if (has_blocked_call || worked_at > idle.seen_since)
        withdraw(&idle, 0, now);
    idle.waited = now - MIN(now, idle.seen_since);
    idle.last_waited = idle.waited;
    return is_to_report(idle.waited) && launches_were_made() && is_to_explain(&idle, idle.waited);
}

static void do_round(uint64_t now, uint64_t stopped_for) {
    int due = 0;
    bool must_log =
        log_is_behind() || pinned_log_is_due() || (idle.was_held && now >= idle.next_note);
    int count = find_stuck(now, stopped_for, &due, &must_log);
    bool is_idle = is_idle_too_long(count, now, stopped_for);
    bool must_look = pauses_need_a_look(worked_at, now);
    bool must_explain = due && !exact_is_dumping();
    bool has_failed = hardware_has_just_failed();
    unsigned request = status_take_request();
    status_close_old();
    if (!must_explain && !must_log && !must_look && !is_idle && !has_failed && !request)
        return;
    TEMPORARY_ARENA(arena, ENVIRONMENT_ROOM);
    process_copy_environment(&arena);
    if (has_failed)
        report_hardware();
    if (must_explain || request)
        count = copy_calls(count);
    if ((must_explain && count) || request)
        queries_ask(blocked, count);
    if (request)
        status_answer(request, &(struct hang){NULL, blocked, count, pauses_moved_at()});
    if (must_explain)
        explain(count);
    if (is_idle)
        explain_one(&idle, &(struct hang){&(struct blocked_call){.milliseconds = idle.waited},
                                          .moved_at = pauses_moved_at()});
    keep_log_current(now, must_look);
    /* As the last thread of its process, this one runs the exit handlers. */
    process_drop_environment();
}

/* A server may use CUDA only in threads that come and go, and must answer `status` in between. */
static bool is_needed(void) {
    char first;
    for (const struct thread_progress *each = progress_all(); each; each = each->next)
        if (each->is_owned && !each->is_orphaned)
            return true;
    return readlink("/proc/self/cwd", &first, 1) > 0; /* fails once the main thread has ended */
}

/* A process lasts as long as any of its threads, so this one must not outlive the others. */
static bool stays(void) {
    if (is_needed())
        return true;
    for (struct thread_progress *each = progress_all(); each; each = each->next) {
        close_if_orphaned(each, clock_milliseconds());
        progress_release_orphan(each);
    }
    is_running = false;
    return is_needed() && !atomic_exchange(&is_running, true);
}

static uint64_t own_cpu_milliseconds(void) {
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (uint64_t)used.tv_sec * 1000 + (uint64_t)used.tv_nsec / 1000000;
}

static void watch(void) {
    uint64_t round = MIN(progress_held_after() / ROUNDS_TO_REPORT, LONGEST_ROUND_MILLISECONDS);
    prctl(PR_SET_NAME, WATCHER_NAME);
    worked_at = clock_milliseconds();
    driver_forbid_calls(true);
    for (uint64_t before = worked_at, used_before = 0; stays();) {
        poll(NULL, 0, (int)round);
        uint64_t now = clock_milliseconds();
        uint64_t used = own_cpu_milliseconds();
        /* Time in which the whole process stood still, as after Ctrl-Z, is no wait for CUDA. The
         * stop may have come in the middle of the last round. */
        uint64_t late = now - MIN(now, before + round + used - used_before);
        do_round(now, late > STOPPED_AFTER_MILLISECONDS ? late : 0);
        before = now;
        used_before = used;
    }
}

void watcher_ensure(void) {
    if (!started_in || started_in != getpid() || atomic_exchange(&is_running, true))
        return;
    int error = own_thread_start(watch);
    if (error && settings()->hang_milliseconds)
        sink_note("GPUSHIM_HANG: cannot start a thread to watch for hangs: %s", strerror(error));
}

/* Registered after the driver's own handler, so that no query meets the driver's shutdown. Calls
 * that block in the program's destructors are still explained. */
static void end_queries(int status, void *unused) {
    if (started_in == getpid())
        queries_exclude();
}

void watcher_start(const struct call *call) {
    if (!settings_watch_hangs || atomic_exchange(&started_in, getpid()))
        return;
    if (settings()->hang_milliseconds)
        progress_hold_sooner(settings()->hang_milliseconds);
    on_exit(end_queries, NULL);
    watcher_ensure();
}
