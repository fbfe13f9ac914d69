/* Return addresses of the calling thread. */
#pragma once

#include "base/base.h"

/* libunwind's unw_backtrace. */
typedef int (*unwinder)(void **addresses, int capacity);

/* NULL selects glibc's unwinder, which is some twenty times slower. */
void unwind_use(unwinder function);

/* Fills `addresses`, innermost first and without the shim's own frames. Returns how many. */
int unwind_stack(uintptr_t *addresses, int capacity);
