/* Each cause, and its outcome in each process and test. */
#pragma once

#include "cli/snapshot/findings.h"
#include "cli/snapshot/test_results.h"

/* Different tests, processes or hosts that one cause counts. */
#define MOST_COUNTED 50000

struct logged_cause {
    uint64_t count, survivors; /* the second counts processes that succeeded in spite of it */
    bool is_unchecked;
    struct logged_finding *first; /* for an occurrence whose own line is missing; may be NULL */
    bool is_certain;              /* it will be shown, whatever is logged later */
};

struct occurrence {
    size_t cause, process; /* indexes */
    const char *test;      /* interned; may be NULL */
    struct test_keys test_keys;
    double first_time, time;
    struct logged_finding *finding; /* the newest; may be NULL */
    enum treatment treatment;
    enum fate fate;
    bool is_checked;
    uint64_t count;               /* its share of the cause's */
    uint64_t key, key_in_process; /* in the tables below */
};

struct occurrences {
    size_t count, cause_count;
    struct occurrence *all;
    struct logged_cause *causes;
    /* To indexes from 1. The last has each cause's latest occurrence in each process. */
    struct table index, cause_index, latest;
};

/* For a line of type finding, repeat, fate or count. False for any other. */
bool occurrences_add_line(struct occurrences *occurrences, struct test_results *results,
                          const struct value *line, size_t process);

/* Of a process that has succeeded: drops those that add nothing to a summary. False if any stay.
 */
bool occurrences_forget(struct occurrences *occurrences, size_t process);
