/* What is said of a call that has blocked too long. Slow is not stuck, so it is logged as held, and
 * withdrawn when it returns. The process may be killed at any moment, so all that a summary needs
 * is in the log by then. All of this runs inside the guard. */
#pragma once

#include "api/codes.h"
#include "record/work/progress.h"

/* The call did not return: its thread jumped out of it, or was cancelled. */
#define WAIT_ABANDONED NO_CODE
/* A loop has stopped polling with no answer, as healthy ones also do. */
#define WAIT_LEFT (NO_CODE - 1)
/* A loop that has not polled for this long is assumed to have stopped. */
#define LOOP_ENDS_MILLISECONDS 2000

/* On the watcher: where a call that has been blocked this long is to be logged. */
unsigned hang_destinations(const struct blocked_call *call);

/* On the watcher. `reports` is for GPUSHIM_HANG. Returns whether it printed a report. A call with
 * no thread stands for the whole process being idle. */
bool hang_explain(struct thread_progress *progress, const struct hang *hang, bool reports);
void hang_goes_on(struct thread_progress *progress);

/* Closes a logged wait that no call's return will close: a loop's, an ended thread's, or an idle
 * process's. */
void hang_withdraw(struct thread_progress *progress, int code);

/* For `gpushim status`: the lines that the log would get now. */
const char *hang_lines(struct arena *arena, const struct hang *hang);

/* On the thread that was blocked. */
void hang_ended(const struct logged_wait *logged, enum library library, int code);

/* Has this process logged a wait, so that the log needs its exit status? */
bool waits_were_logged(void);
