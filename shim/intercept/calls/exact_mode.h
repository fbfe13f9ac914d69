/* GPUSHIM_EXACT: has the driver write a small core dump of a fault, which names the instruction.
 *
 * While it makes a dump, the driver hides the fault: waits and copies succeed, the copies with
 * garbage, and often before the dump has even begun. So after each call that waits, the shim asks
 * the kernel module whether there has been a fault. If so, it holds the call until the dump is done
 * and the driver has poisoned the context, and returns the error that a bare run would have. */
#pragma once

#include "record/recorders/recorders.h"

/* After cuInit, and after a context is made. */
recorder exact_start, exact_check_context;

/* Before the program changes a dump setting, which then wins. */
void exact_make_way(struct call *call);

/* Before a context is destroyed, which hangs if a dump of it is under way. */
void exact_finish_first(struct call *call);

/* Does exact_outcome have work to do for this code? Needs no guard. */
bool exact_may_change(bool has_waited, int code);

/* Inside the guard: the code that a bare run would have given where the driver gave `code`. */
int exact_outcome(const struct call *call, bool has_waited, int code);

/* Outside the guard: is the driver writing a dump? Calls block meanwhile, and that is not a hang.
 */
bool exact_is_dumping(void);
