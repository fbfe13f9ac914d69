/* How CUDA was first started in this process, or in one that it was forked from. */
#pragma once

#include <stdatomic.h>

#include "record/places/sites.h"

struct start {
    int pid;
    struct origin origin;
    const char *visible_devices; /* CUDA_VISIBLE_DEVICES at that moment; NULL if it was unset */
};

/* Only the first call counts. */
void start_note(struct origin origin);

/* NULL until cuInit has been called. */
const struct start *start_get(void);

/* Has CUDA_VISIBLE_DEVICES changed since then? */
bool start_is_outdated(void);

/* The major version of the last runtime that found the driver too old for it, or 0. */
extern atomic_int start_refused_runtime HIDDEN;
