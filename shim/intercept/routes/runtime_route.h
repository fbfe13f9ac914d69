/* Which shared runtime a call belongs to. A process can hold several, some loaded privately, and
 * each caller must reach the one that the loader would have bound it to. */
#pragma once

#include <stdatomic.h>

#include "api/functions.h"

enum {
    RUNTIME_API_COUNT = API_COUNT - DRIVER_API_COUNT,
    MOST_RUNTIMES = 32,
    CALLER_ROWS = 128,
};

extern struct runtime {
    _Atomic(void *) library; /* set last */
    int major;
    atomic_bool has_answered; /* cudaGetDevice, in this process */
    void *functions[RUNTIME_API_COUNT];
} runtimes[MOST_RUNTIMES] HIDDEN;

/* The code of each library that has called, in the order of their first calls. There are only a
 * few, so they share a cache line. */
union runtime_caller {
    uint64_t whole;
    struct {
        uint64_t first_page : 36, pages : 21, runtime : 5, major_above_10 : 2;
    };
};
extern _Atomic uint64_t runtime_callers[CALLER_ROWS + 1] HIDDEN;

#define CALLER_PAGE(address) ((uintptr_t)(address) >> 12)

static inline struct runtime *runtime_of_known_caller(int major, const void *caller) {
    union runtime_caller row;
    for (int i = 0; (row.whole = atomic_load_explicit(&runtime_callers[i], memory_order_acquire));
         i++)
        if (CALLER_PAGE(caller) - (uintptr_t)row.first_page < (uintptr_t)row.pages &&
            row.major_above_10 == major - 10)
            return &runtimes[row.runtime];
    return NULL;
}

/* A runtime that has once said which device is current always will. PyTorch asks ten times for each
 * launch, so from then on the call is only passed on. Gives the function, or NULL until then. */
static inline void *runtime_function_that_cannot_fail(int api, int major, const void *caller) {
    struct runtime *runtime = runtime_of_known_caller(major, caller);
    return LIKELY(runtime && atomic_load_explicit(&runtime->has_answered, memory_order_relaxed))
               ? runtime->functions[api - DRIVER_API_COUNT]
               : NULL;
}

/* Returns `code`. */
int runtime_note_answer(int code, int major, const void *caller);
/* In a forked child, where CUDA no longer works. */
void runtime_forget_answers(void);

void *runtime_route_new_caller(int api, int major, const void *caller);

/* Both are for a linked call from `caller`, which was built against runtime `major`. */
void *runtime_function(int api, int major, const void *caller);
__attribute__((always_inline)) static inline void *runtime_function_inline(int api, int major,
                                                                           const void *caller) {
    struct runtime *runtime = runtime_of_known_caller(major, caller);
    return LIKELY(runtime) ? runtime->functions[api - DRIVER_API_COUNT]
                           : runtime_route_new_caller(api, major, caller);
}

/* The wrapper for a function that dlsym found at `address`, or NULL. Each wrapper serves the
 * first runtime that it is asked for. */
void *runtime_wrapper_for(int api, void *address);
void *runtime_looked_up(int api);

bool runtime_is_connected(void);

/* An unloaded caller's addresses may go to a library with another runtime. */
void runtime_forget_callers(void);
