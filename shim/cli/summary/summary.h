/* What is to be shown of a snapshot. Making one reads nothing else and changes nothing, so it can
 * be done at any time while a job runs. render.h writes it out. */
#pragma once

#include "cli/snapshot/snapshot.h"
#include "cli/summary/entry.h"

struct summary {
    const struct snapshot *snapshot;
    size_t count, errors, warnings;
    struct entry *entries; /* in the order to show them; none is hidden */
};

/* It lasts as long as `arena`, and until the snapshot's next line. `only_test` is NULL for the
 * whole job, or else it has only what that test has met since its previous result. */
struct summary summary_of(struct arena *arena, const struct snapshot *snapshot,
                          const struct result_keys *only_test);
void summary_free(struct summary *summary);
