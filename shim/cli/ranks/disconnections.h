/* Between hosts, a rank that ends or disagrees may give the others an error of NCCL in place of a
 * hang. That error names no rank, but their logs can. The other ranks may be ended at once, before
 * they have logged anything, so less is concluded here than from a long wait. */
#pragma once

#include "cli/ranks/stall.h"
#include "cli/snapshot/snapshot.h"

struct disconnection {
    size_t occurrence;          /* its index in the snapshot */
    const char *communicator;   /* interned */
    const char *reason;         /* NCCL's own message, or NULL */
    bool is_remote;             /* else a message had the wrong size */
    bool is_settled;            /* it has been traced, or follows from one that has */
    bool is_explained;          /* by another finding, of which it is a row */
    struct logged_wait as_wait; /* of no length */
};

struct disconnections {
    const struct snapshot *snapshot;
    size_t count;
    struct disconnection *all;
    struct table times; /* by process, in microseconds: its first */
};

/* Earliest first. */
struct disconnections disconnections_find(const struct snapshot *snapshot);
void disconnections_free(struct disconnections *known);

/* Whether it had lost a connection by `time`, and has made no calls long after. */
bool was_disconnected(const struct disconnections *known, const struct party *party, double time);

/* The stall behind the earliest one that is not settled yet; false if there is none left. The
 * caller frees its parties. */
bool disconnections_trace_next(struct disconnections *known, struct stall *stall);

/* Marks those that follow from `stall` as explained. Gives the first, or NULL. */
const struct disconnection *disconnections_explain(struct disconnections *known,
                                                   const struct stall *stall);

/* The same for those that follow from a process's own failure at this time. Adds their ranks to
 * `ranks`. */
void disconnections_explain_by_failure(struct disconnections *known, size_t process, double time,
                                       struct table *ranks);
