/* Where the thread that drives a process's GPU was, each time that the process logged its threads.
 */
#pragma once

#include "cli/snapshot/findings.h"

struct whereabouts {
    double time, pause_began;  /* in microseconds */
    const char *where, *doing; /* interned; the first may be NULL */
    bool is_blocked, is_in_cuda;
    uint64_t milliseconds; /* that it had been there, at least */
    struct logged_rows rows;
};

struct trail {
    size_t count;
    struct whereabouts *all;
};

/* For a line of type "threads" or "status". */
void trail_add_line(struct trail *trail, const struct value *line);
void trail_free(struct trail *trail);

/* The last that was logged between these times, or NULL. */
const struct whereabouts *trail_between(const struct trail *trail, double from, double until);

/* The same for a process that has ended, whose last lines may show only its cleanup. */
const struct whereabouts *trail_before_cleanup(const struct trail *trail, double from,
                                               double until);
