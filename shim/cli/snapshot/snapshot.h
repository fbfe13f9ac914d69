/* Everything that the logs record about a job. Nothing is judged here: see summary/summary.h. */
#pragma once

#include "cli/snapshot/members.h"
#include "cli/snapshot/occurrences.h"
#include "cli/snapshot/private_names.h"
#include "cli/snapshot/processes.h"
#include "cli/snapshot/waits.h"

struct snapshot {
    /* Set these before the first line. */
    bool is_from_run; /* its lines come straight from their processes, so none is a copy */
    bool hides_names; /* hosts are known only by labels */

    struct processes processes;
    struct occurrences occurrences;
    struct test_results results;
    struct waits waits;
    struct logged_communicators communicators;
    struct private_names private_names;

    bool job_succeeded, job_failed; /* only `run` knows these */

    size_t succeeded[256], succeeded_count; /* the last processes to do so, as indexes from 1 */
    struct table lines;
    uint64_t usable_lines, newer_lines;
};

/* False if it is not a line of a gpushim log. The second is for a line that has been parsed. */
bool snapshot_add_text(struct snapshot *snapshot, const char *text, size_t length);
bool snapshot_add_line(struct snapshot *snapshot, const struct value *line);

/* The command that `run` started on this host has failed. */
void snapshot_add_failed_command(struct snapshot *snapshot, int pid);

/* Before a summary: finds out which of the blocked processes still live. */
void snapshot_look_at_processes(struct snapshot *snapshot);
