/* Notices when the kernel kills a process of the job for memory. SIGKILL gives no reason, so
 * the cgroup's count of such kills is read along with the sizes of the job's processes. */
#pragma once

#include "cli/common/descendants.h"
#include "cli/run/cgroup.h"
#include "cli/snapshot/snapshot.h"

struct memory_sample {
    double time; /* in microseconds */
    size_t count;
    int64_t hits; /* of the cgroup's limit, so far */
    uint64_t total;
    struct sized_process {
        int pid;
        uint64_t resident;
        char name[16];
    } largest[4]; /* in order; unused ones are 0 */
};

struct memory_kills {
    struct memory_cgroup cgroup;
    int64_t count;
    int looks_left; /* for the victim of a kill to go */
    struct memory_sample last;

    /* Of the latest kill. */
    struct memory_sample before;
    bool was_at_limit;
    struct sized_process victim; /* its pid is 0 if there has been none */
};

/* Before the command starts, and then at each look at the job. */
void memory_kills_start(struct memory_kills *kills);
void memory_kills_look(struct memory_kills *kills, struct descendants job);

/* The finding as a line of the log, once the command has ended with this wait status; or NULL. */
const char *memory_kills_explain(struct arena *arena, struct memory_kills *kills,
                                 const struct processes *known, int command, int status);
