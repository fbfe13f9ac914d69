/* Where output goes. All of this is safe in a signal handler. */
#pragma once

#include "base/base.h"

/* To GPUSHIM_LOG, or else stderr. A terminal gets `coloured` instead, unless that is NULL. */
void sink_text(const char *text, const char *coloured);

/* One line about gpushim itself. */
void sink_note(const char *pattern, ...) PRINTF_LIKE(1, 2);

/* As sink_text, unless `gpushim run` is going to print it. */
void sink_finding(const char *text, const char *coloured);

/* For a process that reads its own stderr, as a notebook's kernel does, and so would take the
 * report of its crash with it. That goes to `descriptor` instead. */
void sink_send_crashes_to(int descriptor);

/* Do findings go to descriptor 2? */
bool sink_findings_reach_stderr(void);

/* Returns once `run` has printed what cannot wait, since the whole job may be killed next. */
void sink_wait_for_run(void);

/* Where JSON lines go. */
enum {
    TO_FILE = 1, /* GPUSHIM_JSON */
    TO_RUN = 2,
    TO_ALL = TO_FILE | TO_RUN,
};

/* Those that this process has. */
unsigned sink_destinations(void);

/* A NULL line is one that there was no memory for. */
void sink_json_to(unsigned destinations, const char *line);

static inline void sink_json(const char *line) {
    sink_json_to(TO_ALL, line);
}

static inline bool sink_wants_json(void) {
    return sink_destinations();
}
