/* What each rank of a stall was doing, in words. */
#pragma once

#include "cli/ranks/absence.h"
#include "report/finding.h"

#define MOST_GROUPS 4

/* "has waited 42 s" or "died after waiting at least 598 s", for `count` who waited like this. */
const char *wait_text(struct arena *arena, const struct logged_wait *wait, size_t count);

/* "cudaStreamSynchronize at train.py:88" */
const char *blocked_text(struct arena *arena, const struct logged_wait *wait, bool with_reason);

/* "sleeping, in load (train.py:9)" */
const char *doing_text(struct arena *arena, const struct whereabouts *seen);

/* "was", "were", "is" or "are", for `count` ranks during this wait. */
const char *being_text(const struct logged_wait *wait, size_t count);

/* "ranks 0-2, 5" */
const char *names_of(struct arena *arena, struct parties parties);

/* "ncclAllReduce #4107" */
const char *call_name(struct arena *arena, const struct logged_call *call, uint64_t number);

bool may_have_paused(struct telling telling, const struct party *party);

/* Two rows about a rank; the second may be NULL. */
struct account {
    const char *first, *second;
};

struct account account_of_waiter(struct telling telling, const struct party *party);
struct account account_of_caller(struct telling telling, const struct party *party);
struct account account_of_culprit(struct telling telling, const struct party *party);

/* Ranks with the same description share their rows, so that an odd one stands out. */
void add_accounts(struct finding *finding, struct telling telling, const char *label,
                  struct parties parties,
                  struct account (*account_of)(struct telling, const struct party *));

void add_logged_rows(struct finding *finding, const struct logged_rows *rows);
