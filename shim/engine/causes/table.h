/* One entry for each cause that this process has hit. All of this needs the lock. */
#pragma once

#include "base/lock.h"
#include "report/finding.h"
#include "report/outcome.h"

/* An id outlives its entry, and then finds nothing. 0 is none. */
typedef uint32_t cause_id;

/* A finding, ready to be written. It is kept since the process may end in a state in which nothing
 * can be looked up or allocated. */
struct report {
    int holders;
    uint64_t serial, made_at; /* the second is by clock_milliseconds */
    uint64_t key;             /* of the failure that it describes: see repeats.h */
    bool was_printed;
    const char *headline, *text, *coloured;
    const char *json; /* from finding_json; may be NULL */
    const char *test; /* may be NULL */
};

/* What one destination of the log has recorded about a cause. */
struct logged_cause {
    uint64_t report; /* its serial; 0 for none */
    uint64_t test;
    enum fate fate;
    unsigned reopenings;
    bool is_checked;
};

struct cause {
    cause_id id;
    uint64_t hash;
    enum diagnosis diagnosis;
    struct ruling ruling;
    bool was_printed;
    bool is_unchecked; /* a launch whose error the program has not fetched */
    bool was_missed;   /* in this test; no later check makes up for that */
    bool is_sticky;
    bool is_checked; /* see struct failure_state; of its last failure */
    bool may_be_handled;
    bool starts_checked, starts_unchecked; /* what each failure sets these two to */
    uint64_t count, last_failure;          /* the second orders failures */

    /* Of the thread that has made the least progress since it failed: see fates.h. */
    enum fate fate;
    struct report *report; /* may be NULL */
    uint64_t test;         /* from tests_current_part */
    int thread;

    unsigned renewals;
    uint64_t first_seen, open_since, patience; /* by clock_milliseconds */
    struct logged_cause logged[2];
};

extern pthread_mutex_t causes_lock HIDDEN;

/* Each gives NULL if there is none. A cause has one entry while it is held, and another if not. */
struct cause *cause_get(cause_id id);
struct cause *cause_find(uint64_t hash, bool is_held);

/* The entry that cause_add would overwrite, or NULL. */
struct cause *cause_to_evict(void);
struct cause *cause_add(const struct finding *finding, struct ruling ruling);

#define EACH_CAUSE(each)                                                                           \
    for (struct cause * (each) = causes; (each) < causes + causes_count; (each)++)
extern struct cause causes[] HIDDEN;
extern _Atomic unsigned causes_count HIDDEN;

/* The caller holds the result, which is NULL if there is no memory. This needs no lock. */
struct report *report_copy(const struct report *report);
/* Makes `*holder` let go of what it holds, and hold `report`. Either may be NULL. */
void report_hold(struct report **holder, struct report *report);

/* In a forked child, which must not repeat its parent's findings. */
void causes_forget(void);
