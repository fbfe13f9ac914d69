/* Decides what becomes of a finding, and says it. */
#pragma once

#include "report/policy.h"

struct reported {
    uint16_t entry; /* in the ledger */
    bool printed;   /* in full, as an error */
};

struct reported report(const struct finding *finding, struct ruling ruling);

/* Prints a held finding in full. Returns whether it did. */
bool report_held(uint16_t entry);

void report_repeat(uint16_t entry);

/* One line about gpushim itself. */
void report_note(const char *pattern, ...) PRINTF_LIKE(1, 2);

/* All that can be said when there is no memory to work in. */
void report_without_memory(const char *call, int code);

/* GPUSHIM_ON_FINDING */
void report_stop_if_asked(void);

/* Tells the log where this rank runs, for `gpushim report` to compare it with those that fail. */
void report_rank(int device);

void report_start(void);
void report_exit(bool failed);
