/* The work in progress of summary_of, which its steps share. */
#pragma once

#include "cli/ranks/disconnections.h"
#include "cli/summary/entry.h"

struct analysis {
    struct arena *arena;
    const struct snapshot *snapshot;
    const struct result_keys *only_test; /* as for summary_of */

    size_t count;
    struct entry *entries; /* the first are those of the snapshot's causes, in their order */
    struct table by_key;   /* the others, to indexes from 1 */

    struct waits waits; /* a copy */
    struct disconnections disconnections;
    /* By process, an occurrence's index from 1: its last fault, and the failure that it died of. */
    struct table faults, deaths;
};

/* Applies verdict_of to something that happened in this process and test. */
struct judged analysis_judge(const struct analysis *analysis, const struct occurrence *occurrence);

/* The entry for a cause that the analysis has found itself. Valid until the next call. */
struct entry *analysis_entry(struct analysis *analysis, uint64_t key);

/* Adds a row to the entry of the occurrence with this index from 1. */
void analysis_add_consequence(struct analysis *analysis, size_t occurrence, const char *label,
                              const char *text);
