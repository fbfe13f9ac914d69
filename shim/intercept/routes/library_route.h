/* How calls to cuBLAS, cuDNN and the other CUDA libraries reach the shim.
 *
 * The shim exports none of their names: that would make a missing function look present, and hide
 * a library that is too old. Once the loader has bound a call, or dlsym has found a function, a
 * thunk takes its place. So each caller still reaches whatever the loader chose for it.
 *
 * A thunk (one .S per CPU) passes every argument on, and then calls library_returned. This header
 * is read by the assembler too. */
#pragma once

#define LIBRARY_THUNK_COUNT 4096
#define LIBRARY_THUNK_SIZE 16
#define LIBRARY_ROUTE_SHIFT 5 /* a route has 32 bytes */
#define LIBRARY_ROUTE_SLOT 8
#define LIBRARY_ROUTE_STACK_WORDS 16
#define LIBRARY_ROUTE_IS_ANNOUNCED 24

#ifndef __ASSEMBLER__

#include <stdatomic.h>

#include "base/base.h"

/* One for each thunk. */
struct library_route {
    _Alignas(32) _Atomic(void *) target;
    _Atomic(void *) *slot; /* in the caller's GOT, if the loader binds it only at the first call */
    uint32_t stack_words;  /* an even number */
    uint16_t api;
    atomic_bool is_unbound;
    atomic_bool needs_attention; /* even when it succeeds */
    bool is_announced; /* library_calling runs before it. It takes no floating-point argument. */
    bool is_compared;  /* see record/work/good_calls.h */
    uint8_t compared_words; /* on the stack */
};

extern struct library_route library_routes[LIBRARY_THUNK_COUNT] HIDDEN;
extern const char library_thunks[] HIDDEN;

/* The thunk that stands for `target`, or NULL if none is left. `unbound_slot` is NULL unless the
 * target is the loader's stub, which will write the real one there. */
void *library_thunk_for(int api, void *target, void **unbound_slot);

static inline bool is_library_thunk(const void *address) {
    return (word)address - (word)library_thunks < (word)LIBRARY_THUNK_COUNT * LIBRARY_THUNK_SIZE;
}

/* For dlsym: the thunk for a function that it has found at `address`; or NULL to give that. */
void *library_thunk_for_lookup(int api, void *address);

void library_calling(struct library_route *route, const word *registers, const word *stack);

/* `failures_before` is what failures_concluded was as the call began. */
void library_returned(struct library_route *route, int status, const word *registers,
                      const word *stack, uint32_t failures_before);

#endif
