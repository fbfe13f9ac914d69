/* The calling thread's Python frames. They stand still while it is in a CUDA call, so they are read
 * without the GIL, and no reference count is touched. Knows CPython 3.8 to 3.15. */
#pragma once

#include "base/text.h"

struct python_frame {
    const char *function, *file;
    int line;
    bool is_own; /* not in the standard library or an installed package */
};

struct python_stack {
    int count;
    struct python_frame frames[48]; /* innermost first */
};

/* Finds none in any other process. */
void python_stack(struct arena *arena, struct python_stack *stack);
