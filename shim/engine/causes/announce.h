/* Counts a failure under its cause, and prints it if it is new and not held. All of this runs
 * inside the guard. */
#pragma once

#include "engine/causes/table.h"
#include "evidence/inquiry/event.h"

struct sighting {
    const struct event *event;
    uint64_t key;      /* see repeats.h; 0 for an event that is never treated as a repeat */
    bool is_followed;  /* what its thread does next decides its fate */
    bool is_new_place; /* this stack has not failed like this before */
};

struct announced {
    cause_id cause;    /* 0 if it was suppressed, or is not a failure */
    bool is_new_error; /* it was printed in full, and is not a warning */
};

/* `output` is where the text and the JSON are put together. */
struct announced announce(struct arena *output, const struct finding *finding, struct ruling ruling,
                          struct sighting sighting);

/* Counts one more failure of a known cause. False, doing nothing, if it must be examined after all:
 * its cause has been evicted, or the report of an earlier failure must not stand in for it. */
bool announce_repeat(cause_id id, struct sighting sighting);

/* A failure that was counted already has reached the program. */
void announce_again(cause_id id, const struct event *event);

/* Prints a held cause in full, and returns whether it did. The second needs the causes' lock. */
bool announce_held(cause_id id);
bool announce_held_cause(struct cause *cause);

/* The program has fetched the error from the runtime. */
void announce_checked(cause_id id);
/* The program has cleared the error, too late to have meant this one. */
void announce_missed(cause_id id);

/* Before a test's result is logged, or the next test is named. */
void announce_test_ends(void);

/* TREAT_AS_ERROR for a cause that is not known. */
enum treatment announced_treatment(cause_id id);
bool was_announced(enum diagnosis diagnosis);

/* "[wrong-arch] kernel ...", or NULL. Id 0 stands for the last error printed in this test, unless
 * the program has recovered from that. */
const char *announced_headline(struct arena *arena, cause_id id);

/* For the watcher: whether a failure that the log lacks has stayed open for long, and if
 * `logs_it`, logs it. */
bool announce_overdue(bool logs_it);

/* GPUSHIM_ON_FINDING */
void announce_stop_if_asked(void);
