/* All that the generated wrappers use. Whatever is inline here runs on every call. */
#pragma once

#include "hook/driver_route.h"
#include "hook/failure.h"
#include "hook/record.h"
#include "hook/runtime_route.h"
#include "hook/thread.h"
#include "report/settings.h"
#include "state/graveyard.h"

static inline bool needs_attention(int code) {
    return code | atomic_load_explicit(&settings_trace, memory_order_relaxed);
}

static inline int runtime_enter(int api) {
    int outer = this_thread.runtime_api;
    this_thread.runtime_api = (uint16_t)api;
    return outer;
}

static inline bool runtime_leave(int outer, int code) {
    this_thread.runtime_api = (uint16_t)outer;
    return needs_attention(code | this_thread.deferred);
}

/* The stream is at the same place in CUlaunchConfig and cudaLaunchConfig_t. */
static inline word stream_of_launch(word config) {
    return config ? ((const word *)config)[4] : 0;
}

/* The driver has just written a living handle to `out`, which may be NULL. */
static inline void forget_grave_at(enum handle_kind kind, word out) {
    if (out)
        graveyard_forget(kind, *(const word *)out);
}

static inline void count_launch(const struct call *call) {
    this_thread.launches++;
}
