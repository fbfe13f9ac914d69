/* The Python stacks of other threads, without the GIL. Those threads keep running, so everything is
 * copied through a memory_reader and checked, and no function of Python is given their objects. */
#pragma once

#include "system/os/memory_reader.h"
#include "system/stacks/python.h"

struct python_thread_id {
    word state;
    int id; /* the kernel's */
};

/* Those of the main interpreter. Returns how many. */
int python_threads_list(struct memory_reader memory, struct python_thread_id *threads,
                        int capacity);

/* Empty if it kept changing. `memory` may be that of a forked child, which has the same addresses.
 */
void python_thread_stack(struct arena *arena, struct memory_reader memory, word state,
                         struct python_stack *stack);
