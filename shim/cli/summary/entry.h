/* One cause in a summary, with all that is shown of it. */
#pragma once

#include "cli/common/table.h"
#include "cli/snapshot/findings.h"
#include "cli/snapshot/occurrences.h"
#include "cli/snapshot/processes.h"
#include "report/finding.h"

#define MOST_NAMED 5

struct names {
    struct table seen;
    const char *first[MOST_NAMED];
};

struct entry {
    enum verdict verdict;
    bool is_across_ranks; /* made by comparing ranks, so no process reported it */
    bool is_unchecked;
    bool was_printed; /* in full, by `run`, so the summary only adds what happened since */
    uint64_t count;

    /* Of the earliest occurrence with that verdict. */
    const struct logged_finding *finding;
    const struct process *process;
    const char *test;
    double time;

    struct rows consequences; /* they go before the fixes */
    struct names tests, commands, hosts;
    struct table processes;
    struct table ranks; /* by number */
};

/* A cause in one process and test, with its verdict. */
struct judged {
    enum verdict verdict;
    const struct logged_finding *finding;
    const struct process *process;
    const char *test;
    double time;
};

void entry_add(struct entry *entry, struct judged judged);
void entry_free(struct entry *entry);

/* "2026-12-27 13:44:49 UTC", or NULL if that is not a valid time. */
const char *date_text(struct arena *arena, double microseconds);
