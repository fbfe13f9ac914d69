/* Unwinding the calling thread's stack. It takes microseconds; known_stacks.h remembers results. */
#pragma once

#include "system/stacks/registers.h"

struct return_address {
    uintptr_t address;
    const word *slot; /* where it lies on the stack; NULL if that was not found */
};

/* Fills `found`, innermost first, from the caller of the frame whose canonical frame address is
 * `anchor`. Returns how many. */
int unwind_from(const void *anchor, struct return_address *found, int capacity);

/* Fills `addresses`, innermost first and without the shim's own frames. Returns how many. */
int unwind_stack(uintptr_t *addresses, int capacity);

/* The same for the thread that saved these registers, which must stay where it is meanwhile. */
int unwind_saved(const struct registers *registers, uintptr_t *addresses, int capacity);

/* Is the calling thread in a signal handler? */
bool unwind_meets_signal_frame(void);

/* What a signal interrupted. */
struct interrupted {
    word handlers_stack_pointer; /* as its handler returns; 0 if there is no such signal */
    bool is_in_shim;
    int depth;
    uintptr_t addresses[40]; /* the first is one past the instruction, like the others */
};

/* `outer` is 0 for the signal that is being handled, and 1 for the one whose handler that
 * interrupted. It fills in as it goes, since a damaged stack may crash it. */
void unwind_interrupted(int outer, struct interrupted *found);

/* A frame of the shim's that has called out of it. */
struct outward_call {
    uintptr_t function, callee; /* the first's start, and an address in the second */
    struct registers registers;
};

/* Those that a signal interrupted, innermost first. Returns how many. */
int unwind_outward_calls(struct outward_call *found, int capacity);

bool is_in_shim(uintptr_t address);

/* The bits of a saved return address that are not a signature. */
#define ADDRESS_BITS 48
#define ADDRESS_MASK (((uint64_t)1 << ADDRESS_BITS) - 1)
