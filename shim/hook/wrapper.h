/* All that the generated wrappers use. Whatever is inline here runs on every call. */
#pragma once

#include "hook/driver_route.h"
#include "hook/failure.h"
#include "hook/record.h"
#include "hook/runtime_route.h"
#include "hook/startup.h"
#include "hook/thread.h"
#include "report/settings.h"
#include "state/bindings.h"
#include "state/captures.h"
#include "state/graveyard.h"
#include "state/launches.h"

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

/* Other calls that return a context may well return a dead one. */
static inline void context_given(const struct call *call) {
    forget_grave_at(HANDLE_CONTEXT, call->out);
}

static inline void count_launch(const struct call *call) {
    this_thread.launches++;
}

static inline word per_thread_stream(word stream) {
    return stream ? stream : PER_THREAD_STREAM;
}

static inline struct dim dim_of(const word words[2]) {
    return (struct dim){(unsigned)words[0], (unsigned)(words[0] >> 32), (unsigned)words[1]};
}

static inline bool waits_after_launches(void) {
    return atomic_load_explicit(&settings_sync, memory_order_relaxed);
}

static inline bool is_anything_capturing(void) {
    return atomic_load_explicit(&captures_active, memory_order_relaxed);
}

static inline void launched(const struct call *call) {
    launches_add(call->function | call->graph, call->stream, binding_context);
}

static inline void note_epoch(struct call *call) {
    call->began = launches_next_epoch();
}

static inline void stream_waited(const struct call *call) {
    launches_proved(call->stream, binding_context, call->began);
}

static inline void context_waited(const struct call *call) {
    launches_proved(ALL_STREAMS, call->context ? call->context : binding_context, call->began);
}

/* Frameworks set the same context before every operation. */
static inline void context_maybe_set(const struct call *call) {
    if (UNLIKELY(binding_context != call->context))
        record(context_set, &(struct call){.api = call->api, .context = call->context});
}
