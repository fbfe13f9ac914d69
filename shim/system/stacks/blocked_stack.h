/* The native stack of a thread that is blocked in the kernel, from its stack pointer and program
 * counter alone. The thread may wake up meanwhile, so its stack is never read directly. */
#pragma once

#include "system/os/threads.h"

/* Fills `addresses`, innermost first and without the shim's own. Returns how many. */
int unwind_blocked(struct memory_reader memory, const struct os_thread *thread,
                   uintptr_t *addresses, int capacity);
