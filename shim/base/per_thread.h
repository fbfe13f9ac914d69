/* Per-thread buffers too large for static TLS, which is carved out of every thread's stack. */
#pragma once

#include "base/base.h"

/* Initial-exec TLS never allocates or calls the loader. It is there for any preloaded library. */
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

struct per_thread {
    _Atomic uintptr_t key_plus_one;
};

/* This thread's buffer, or NULL if it has none. */
void *per_thread_find(struct per_thread *buffers);

/* This thread's buffer, made zeroed on first use and freed with the thread; or NULL. */
void *per_thread_get(struct per_thread *buffers, size_t size);
