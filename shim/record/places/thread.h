/* What every wrapper knows about the calling thread. */
#pragma once

#include "base/per_thread.h"

struct thread {
    uint16_t runtime_api;      /* the runtime's function that it is in; 0 if none */
    bool has_deferred;         /* a driver call has failed beneath that function */
    bool awaits_work;          /* a failure's fate depends on what it does next */
    bool is_in_static_runtime; /* which is reporting a call that has failed */
    uint32_t launches;         /* successful ones, through a runtime */
    int id;                    /* the kernel's; 0 until this_thread_id is first called */
};

extern THREAD_LOCAL struct thread this_thread HIDDEN;

int this_thread_learn_id(void);

static inline int this_thread_id(void) {
    return LIKELY(this_thread.id) ? this_thread.id : this_thread_learn_id();
}
