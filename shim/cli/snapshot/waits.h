/* The blocked calls that appear in logs. Each has a finding, which is held until it is known how
 * the call ended. */
#pragma once

#include "cli/common/table.h"
#include "cli/snapshot/findings.h"

enum wait_state {
    WAIT_FORGOTTEN, /* it was only slow */
    WAIT_RETURNED,  /* but GPUSHIM_HANG had reported it */
    WAIT_GIVEN_UP,  /* by a jump, or by aborting a communicator */
    WAIT_FAILED,
    WAIT_TIMED_OUT,    /* no call need have been blocked: see ranks/timeouts.h */
    WAIT_DISCONNECTED, /* no call was blocked: see ranks/disconnections.h */
    /* The log has no end to it. */
    WAIT_LOG_ENDS,
    WAIT_DIED,
    WAIT_LIVING,
};

struct logged_wait {
    size_t process; /* its index */
    enum wait_state state;
    uint64_t count; /* with the earlier ones like it, which are not kept */
    bool was_reported, is_main_thread, has_sticky_error;
    int api; /* if the blocked call is NCCL's own */
    enum nccl_part nccl;
    struct logged_finding *finding;
    const char *pid_space, *process_start;
    double since, last_seen, until; /* it was blocked at the second for certain */
    const char *error;              /* "719 (unspecified launch failure)" */
    bool is_explained;              /* for the analysis, on its own copy */
};

static inline bool wait_is_open(const struct logged_wait *wait) {
    return wait->state >= WAIT_LOG_ENDS;
}

struct waits {
    size_t count, free_count;
    struct logged_wait *all;
    size_t *free_places;
    struct table findings;    /* by thread: its last, since a file has only those that differ */
    struct table open, ended; /* by thread, and by process and cause: indexes from 1 */
    /* By thread, for files only: the time of its latest line, and of one that had no finding. */
    struct table latest, orphans;
};

/* Gives the finding, which lasts until the thread's next. */
const struct logged_finding *waits_add_finding(struct waits *waits, const struct value *line,
                                               size_t process);
/* With `forgets_findings`, each wait is known to come with its own finding. */
void waits_add_line(struct waits *waits, const struct value *line, size_t process,
                    bool forgets_findings);

/* How many calls were still blocked, but have their findings in a part of the log that is missing.
 */
size_t waits_count_orphans(const struct waits *waits);

/* Finds out whether the wait's process is still alive. */
void wait_look_at_process(struct logged_wait *wait, int pid, const char *own_pid_space, double now);

/* Whether the work that it waits for can include a call on this communicator, whose id is interned.
 */
bool wait_involves(const struct logged_wait *wait, const char *communicator);
