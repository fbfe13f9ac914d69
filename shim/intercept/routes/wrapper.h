/* All that the generated wrappers use. Whatever is inline here runs on every call. */
#pragma once

#include "engine/causes/fates.h"
#include "events/events.h"
#include "intercept/calls/exact_mode.h"
#include "intercept/calls/host_functions.h"
#include "intercept/calls/results.h"
#include "intercept/calls/runtime_call.h"
#include "intercept/calls/startup.h"
#include "intercept/calls/sync_mode.h"
#include "intercept/hangs/pending_calls.h"
#include "intercept/hangs/stream_queries.h"
#include "intercept/hangs/watcher.h"
#include "intercept/routes/driver_route.h"
#include "intercept/routes/runtime_route.h"
#include "intercept/routes/static_runtime.h"
#include "record/places/python_places.h"
#include "record/resources/bindings.h"
#include "record/resources/destroyed_handles.h"
#include "record/work/captures.h"
#include "record/work/launches.h"
#include "system/driver/driver.h"

/* A float or a double, as a word of struct call. */
#define bits_of(real)                                                                              \
    bytes_number((struct bytes){(const uint8_t *)&(real), sizeof(real)}, 0, sizeof(real))

static inline word stream_of_launch(word config) {
    return config ? (word)((const CUlaunchConfig *)config)->hStream : 0;
}

static inline uint64_t blocks_in(word x, word y, word z) {
    return (uint64_t)(uint32_t)x * (uint32_t)y * (uint32_t)z;
}

static inline uint64_t blocks_of_launch(word config) {
    const CUlaunchConfig *launch = (const CUlaunchConfig *)config;
    return launch ? blocks_in(launch->gridDimX, launch->gridDimY, launch->gridDimZ) : 0;
}

static inline word per_thread_stream(word stream) {
    return stream ? stream : PER_THREAD_STREAM;
}

/* The driver has just written a live handle to `out`, which may be NULL. */
static inline void handle_returned(enum handle_kind kind, word out) {
    if (out)
        destroyed_forget(kind, *(const word *)out);
}

/* Other calls that return a context may well return a dead one. */
static inline void context_given(word out) {
    handle_returned(HANDLE_CONTEXT, out);
}

static inline bool waits_after_launches(void) {
    return atomic_load_explicit(&settings_sync, memory_order_relaxed);
}

static inline bool is_anything_capturing(void) {
    return atomic_load_explicit(&captures_active, memory_order_relaxed);
}

/* A macro, so that `call` is built only in the rare case. */
#define launched(what, stream, each, extra, blocks, call, code)                                    \
    if (UNLIKELY(waits_after_launches() || is_anything_capturing() ||                              \
                 !launches_repeat(&(struct launching){what,                                        \
                                                      stream,                                      \
                                                      {(void **)(each), (void **)(extra)},         \
                                                      __builtin_dwarf_cfa(),                       \
                                                      blocks})))                                   \
    code = launched_with_care(call, __builtin_dwarf_cfa())

static inline void work_done(uint16_t api) {
    if (UNLIKELY(this_thread.awaits_work))
        record(work_succeeded, &(struct call){.api = api});
}

static inline void call_succeeded(uint16_t api) {
    if (UNLIKELY(this_thread.awaits_work))
        record(retry_succeeded, &(struct call){.api = api});
}

static inline void stream_waited(word stream, uint64_t began) {
    queues_prove(stream, binding_context, began);
}

static inline void context_waited(word context, uint64_t began) {
    queues_prove(ALL_STREAMS, context ? context : binding_context, began);
}

/* A record that is captured happens only when its graph runs. */
static inline void event_recorded(word event, word stream, uint64_t began) {
    if (UNLIKELY(is_anything_capturing()))
        queues_event_forgotten(event);
    else
        queues_event_recorded(event, stream, binding_context, began);
}

/* It is the one driver call that backward() makes on its caller's thread. */
static inline void context_state_asked(uint16_t api) {
    if (UNLIKELY(backward_has_changed()))
        record(backward_changed, &(struct call){.api = api});
}

/* Frameworks set the same context before every operation. */
static inline void context_maybe_set(uint16_t api, word context) {
    if (UNLIKELY(binding_context != context))
        record(context_set, &(struct call){.api = api, .words = (const word[]){context}});
}
