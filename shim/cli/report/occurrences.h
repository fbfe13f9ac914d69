/* A cause in one process and test, and what became of it there. Whether that process failed, and
 * whether that test passed, is logged later, so nothing is judged until all lines are read. */
#pragma once

#include <jansson.h>

#include "engine/ledger.h"

enum ending {
    ENDING_UNKNOWN,
    ENDING_WELL, /* or, of a test: it passed */
    ENDING_BADLY,
    ENDING_UNANNOUNCED, /* badly, and too suddenly for the shim to say what it was holding */
};

struct occurrence {
    uint32_t cause; /* its index */
    int rank;       /* -1 for none */
    uint64_t process;
    const char *test, *host, *command; /* each may be NULL */
    double time;
    json_t *finding; /* kept for only some */
    enum fate fate;
    bool is_held, is_raised, is_tools, is_warning;
    bool may_crash;    /* no call has failed, but this cause would explain a crash */
    bool is_explained; /* by a finding about several ranks, which stands in for it */
};

enum weight {
    WEIGHT_NONE,
    WEIGHT_MENTION, /* one line, if the job failed */
    WEIGHT_WARNING, /* in full, but as no cause of failure */
    WEIGHT_FULL,
    WEIGHT_FATAL, /* it ended its process or failed its test, and so leads the summary */
};

/* Takes the place of occurrence_weight for an occurrence whose may_crash is set. */
enum weight crash_suspect_weight(enum ending process, bool job_crashed);

enum weight occurrence_weight(const struct occurrence *occurrence, enum ending process,
                              enum ending test);
