/* From a failed call to a finding: which failures are new, and which only echo another. */
#pragma once

#include "diagnose/gather.h"

#define COLD __attribute__((cold))

COLD void driver_returned(const struct call *call, int code);
COLD void runtime_returned(const struct call *call, int code);

/* Before the call, since the driver may crash on such a handle. */
COLD void dead_handle_passed(const struct call *call);

/* Inside the guard, after a call that runtime 11 makes around its private loading of code. */
void notice_private_load(const struct call *call);

/* Inside the guard: reports the failure, or counts it as a repeat. */
void conclude(struct failure *failure);

/* The same for a call that is about to be given a dead handle. Its own failure is then no news. */
void conclude_before_call(const struct call *call, word dead);

/* In a forked child. */
void forget_failures(void);
