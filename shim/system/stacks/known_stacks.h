/* Call stacks that have been unwound once, and can be recognized again in nanoseconds.
 *
 * A known stack lists where each return address lay, counted from an anchor: the canonical frame
 * address of one of the shim's functions. At the same depth in a thread's stack, the same words in
 * the same slots are the same stack. A slot is read only if those beneath it have matched, which
 * shows that its frame is there. */
#pragma once

#include <stdatomic.h>

#include "base/per_thread.h"
#include "system/stacks/unwind.h"

/* On aarch64, the anchor's own frame holds its return address. */
#define WORDS_BELOW_ANCHOR 512

struct known_stack {
    uint16_t depth;
    bool is_cut;          /* it is deeper, but a slot was not found */
    _Atomic uint32_t tag; /* for the caller's use; starts as 0 */
    uint64_t frames[];    /* an address, beneath the words from the last slot to this one */
};

/* Equal in two threads that have come the same way, since a thread's TLS is at the top of its
 * stack. */
extern THREAD_LOCAL char known_stacks_top HIDDEN;
static inline uint64_t stack_depth_at(const void *anchor) {
    return (uintptr_t)&known_stacks_top - (uintptr_t)anchor;
}

/* 0 if the calling thread's stack is this one. Otherwise it stands for the first difference. */
__attribute__((no_sanitize_address)) static inline uint64_t
known_stack_difference(const struct known_stack *stack, const void *anchor) {
    const word *slot = (const word *)anchor - WORDS_BELOW_ANCHOR;
    for (uint64_t i = 0; i < stack->depth; i++) {
        slot += stack->frames[i] >> ADDRESS_BITS;
        if (UNLIKELY((*slot ^ stack->frames[i]) & ADDRESS_MASK))
            return (i + 1) << ADDRESS_BITS | (*slot & ADDRESS_MASK);
    }
    return 0;
}

/* The calling thread's stack, to `depth` frames that are not the shim's. `anchor` is the
 * __builtin_dwarf_cfa() of a caller. It may be kept until ring_period changes. */
const struct known_stack *known_stack_at(const void *anchor, int depth);

/* Innermost first, without the shim's own. Returns how many. */
int known_stack_addresses(const struct known_stack *stack, uintptr_t *addresses, int capacity);

/* As unwind_stack, but quick when it has been here before. */
int stack_addresses(uintptr_t *addresses, int capacity);
