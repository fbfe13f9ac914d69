/* Launches that need more than an update of their record: new ones, captured ones, and those that
 * are waited for, under GPUSHIM_SYNC or CUDA_LAUNCH_BLOCKING. */
#pragma once

#include "record/recorders/recorders.h"

/* As CUDA starts, which is when the driver reads CUDA_LAUNCH_BLOCKING. */
recorder note_launch_blocking;

/* After a launch has succeeded. Returns what it is to give the program. `anchor` is the wrapper's
 * __builtin_dwarf_cfa(). */
int launched_with_care(const struct call *call, const void *anchor);

/* Inside the guard, after a driver call has failed: a blocking launch returns its own fault. */
void note_blocking_fault(const struct call *call, int code);
