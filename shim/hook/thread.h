/* What the wrappers keep about the calling thread. */
#pragma once

#include "base/per_thread.h"
#include "state/sites.h"

struct last_failure {
    int code;
    uint16_t api;
    uint16_t entry; /* in the ledger; 0 if there is none */
    uint32_t launches_before;
    uintptr_t caller;
    word link;
    struct origin origin;
    bool was_launch;
};

struct thread {
    uint16_t runtime_api; /* the shared runtime's function that it is in; 0 if none */
    bool deferred;        /* a driver call failed beneath that function */
    uint8_t failed_allocations;
    bool host_memory_failed;   /* rather than the GPU's, the last time */
    uint16_t allocation_entry; /* that failure's, in the ledger */
    uint32_t launches;         /* successful ones, through a shared runtime */
    word failed_size;
    uint64_t announced; /* a call that was reported before it was made */
    struct last_failure last;
    struct last_failure last_in_runtime; /* the one that cudaGetLastError would deliver */
};

extern THREAD_LOCAL struct thread this_thread HIDDEN;
