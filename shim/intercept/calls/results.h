/* Where a wrapper hands over to the rest of the shim. Each of these enters the guard. */
#pragma once

#include "record/recorders/recorders.h"

#define COLD __attribute__((cold))

/* After a call has succeeded. */
void record(recorder *function, const struct call *call);

/* After a call has failed, or any call at all while settings_watch_all is set. The first gives the
 * code that the program is to get. */
COLD int driver_returned(const struct call *call, int code);
COLD void runtime_returned(const struct call *call, int code);

/* Before a call: one of its handles is among the destroyed ones. */
COLD void dead_handle_passed(const struct call *call);

/* Before a call that destroys, after which another thread may be given the same handle. */
void note_time(struct call *call);
void note_context(struct call *call);

void fatbin_registered(word handle, word wrapper);
void forget_fatbin(struct call *call);

/* If set, it gets each failed call before anything else does, and does not return. See
 * process/crashed_call.h. */
extern void (*failure_taker)(const struct call *call) HIDDEN;
