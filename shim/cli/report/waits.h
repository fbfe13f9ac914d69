/* The blocked calls that logs tell of. Each is a finding, which is held until it is known what
 * became of the call. */
#pragma once

#include <jansson.h>

#include "cli/common/table.h"

/* A rank that still calls NCCL this many microseconds after giving up a wait has got over it. */
#define TIME_TO_SHUT_DOWN 10e6

enum wait_state {
    WAIT_FORGOTTEN, /* it was only slow */
    WAIT_RETURNED,  /* but GPUSHIM_HANG had reported it */
    WAIT_GIVEN_UP,  /* by a jump, or by aborting a communicator */
    WAIT_FAILED,
    WAIT_DISCONNECTED, /* no call was blocked: see disconnections.h */
    WAIT_OPEN,         /* until waits_settle says which of the next three it is */
    WAIT_LOG_ENDS,
    WAIT_DIED,
    WAIT_LIVING,
};

enum nccl_part {
    NCCL_NONE,
    NCCL_SOME, /* of the work that it may be waiting for */
    NCCL_ALL,
};

struct logged_wait {
    uint64_t process;
    int pid;
    enum wait_state state;
    bool was_reported, is_main_thread;
    enum nccl_part nccl;
    int api;             /* if the blocked call is NCCL's own */
    const char *finding; /* as JSON, with only the fields that a summary needs */
    const char *pid_space, *process_start;
    double since, last_seen, until; /* in microseconds; it was blocked at the second for certain */
    const char *error;              /* "719 (unspecified launch failure)" */
    bool is_explained;              /* by a finding about several ranks */
};

struct waits {
    size_t count, thread_count;
    struct logged_wait *all;
    struct waiting_thread *threads;
    struct table thread_index;
    struct table communicators; /* hashes of a finding with each one that it names */
};

struct summary;

void waits_add_finding(struct summary *summary, const json_t *line, uint64_t process);
void waits_add_line(struct summary *summary, const json_t *line, uint64_t process);

/* After the last line: finds out which processes still live, and forgets the waits that did no
 * harm.
 */
void waits_settle(struct summary *summary, bool job_succeeded);

/* Whether the work that it waits for can include a call on this communicator, whose id is interned.
 */
bool wait_involves(const struct waits *waits, const struct logged_wait *wait,
                   const char *communicator);

/* What a summary needs of a finding's line, interned. */
const char *waits_kept_finding(struct summary *summary, const json_t *line);
/* "719 (unspecified launch failure)", from a line with a `code`; interned. */
const char *waits_error_text(struct summary *summary, const json_t *line);

/* The caller owns the result. */
json_t *wait_finding(const struct logged_wait *wait);
