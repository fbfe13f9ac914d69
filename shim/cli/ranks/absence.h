/* What became of a rank that the others waited for: where it was, and whether and how it ended. */
#pragma once

#include "cli/ranks/stall.h"
#include "cli/snapshot/snapshot.h"

struct telling {
    struct arena *arena;
    const struct snapshot *snapshot;
    const struct stall *stall;
};

/* Where a process was during a wait of another, or NULL. */
const struct whereabouts *seen_during(const struct process *process,
                                      const struct logged_wait *wait);
/* The same for a rank that had not started the call, had not ended, and was in no CUDA call. */
const struct whereabouts *culprit_seen(struct telling telling, const struct party *party);

/* How long after the others it made the call; NULL if it never did. */
const char *lateness_text(struct telling telling, const struct party *party);

bool went_on_later(const struct party *party);
bool had_ended_communicator(struct telling telling, const struct party *party);
enum ending ending_before_wait(struct telling telling, const struct party *party);
const char *end_text(struct telling telling, const struct party *party); /* "aborted" */

/* It is blocked in a call that ends a communicator, which may wait for the other ranks. */
bool is_closing(const struct party *party);

/* Where a rank that ended during the wait had kept the others waiting until then, or NULL. */
const struct whereabouts *seen_before_end(struct telling telling, const struct party *party);
/* It was stuck there until someone stopped the job, so its ending is not the cause. */
bool was_interrupted(struct telling telling, const struct party *party);

/* It was seen, and then its log ended long before the others' did. */
bool fell_silent(struct telling telling, const struct party *party);
