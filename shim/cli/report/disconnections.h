/* Between hosts, a rank that ends or disagrees may give the others an error of NCCL in place of a
 * hang. That error names no rank, but their logs can. The other ranks may be ended at once, before
 * they have logged anything, so less is concluded here than from a long wait. */
#pragma once

#include "cli/report/parties.h"

struct disconnection {
    size_t occurrence;          /* its index in the summary */
    const char *communicator;   /* interned */
    const char *reason;         /* NCCL's own words, or NULL */
    bool is_remote;             /* else a message had the wrong size */
    bool is_settled;            /* it has been traced, or follows from one that has */
    struct logged_wait as_wait; /* of no length */
};

struct disconnections {
    size_t count;
    struct disconnection *all;
    struct table times; /* by process, in microseconds: its first */
};

struct summary;
struct stall;

void disconnections_add(struct summary *summary, const json_t *line, size_t occurrence);

/* Whether it had lost a connection by `time`, and has made no calls long after. */
bool was_disconnected(const struct disconnections *known, const struct party *party, double time);

/* After the last line, and before the next two. */
void disconnections_sort(struct disconnections *known);

/* The stall behind the earliest one that is not settled yet; false if there is none left. The
 * caller frees its parties. */
bool disconnections_trace_next(struct summary *summary, struct stall *stall);

/* Takes those that follow from `stall` out of the summary. Gives the first, or NULL. */
const struct disconnection *disconnections_explain(struct summary *summary,
                                                   const struct stall *stall);
