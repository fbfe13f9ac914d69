/* Brackets each call that may block, so that the watcher can see it. record/work/progress.h has the
 * model. Unless hangs are watched for, the cost is one test of a flag. */
#pragma once

#include "record/work/progress.h"
#include "report/output/settings.h"

/* A macro, since the registers must be those of the wrapper's own frame. It gives whether
 * pending_end must be called. */
#define pending_begin(call, api, stream, subject)                                                  \
    (watches_for_hangs() &&                                                                        \
     (registers_save(&(call)->registers), pending_begin_saved(call, api, stream, subject)))
bool pending_begin_saved(struct pending_call *call, int api, word stream, word subject);
void pending_end(struct pending_call *call, int code);

/* Inside the guard, as the process exits successfully: closes this thread's polling loop, if any,
 * so that the loop is not reported as a hang. */
void pending_end_loop(void);

/* For a call to a library, whose place is known. Calls beneath it are not bracketed. */
bool pending_begin_library(struct origin origin, word stream);
void pending_end_library(int status);
