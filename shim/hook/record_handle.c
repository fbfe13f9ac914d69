/* Streams, events, graphs and memory. */
#include "base/api.h"
#include "hook/record.h"
#include "hook/thread.h"
#include "report/ledger.h"
#include "state/captures.h"
#include "state/contexts.h"
#include "system/driver.h"

static struct handle new_handle(const struct call *call, enum handle_kind kind) {
    struct handle handle = {
        .kind = (uint8_t)kind, .value = result_of(call), .created = origin_of(call)};
    handle.context = call->has & HAS_CONTEXT ? contexts_living_number(call->context)
                                             : current_context_number(handle.created);
    return handle;
}

void stream_created(const struct call *call) {
    handles_add(new_handle(call, HANDLE_STREAM));
}

void stream_destroyed(const struct call *call) {
    struct death death = death_by(call, DEATH_DESTROYED);
    handles_kill(HANDLE_STREAM, call->stream, &death);
    if (UNLIKELY(captures_active))
        captures_end(call->stream);
}

static void add_event(const struct call *call, bool keeps_time) {
    struct handle event = new_handle(call, HANDLE_EVENT);
    event.flags = keeps_time ? 0 : HANDLE_TIMING_DISABLED;
    handles_add(event);
}

void event_created(const struct call *call) {
    enum {
        DISABLE_TIMING = 2,
    };
    add_event(call, !(call->flags & DISABLE_TIMING));
}

void shared_event_opened(const struct call *call) {
    add_event(call, false);
}

void event_destroyed(const struct call *call) {
    struct death death = death_by(call, DEATH_DESTROYED);
    handles_kill(HANDLE_EVENT, call->event, &death);
}

static void place_as_asked(struct handle *block, const struct allocation_properties *asked) {
    block->device = (int16_t)asked->location_id;
    block->flags = HANDLE_PHYSICAL_MEMORY;
    if (asked->location_type != LOCATION_DEVICE)
        block->flags |= HANDLE_HOST_MEMORY;
}

void memory_allocated(const struct call *call) {
    if (UNLIKELY(this_thread.failed_allocations) &&
        this_thread.host_memory_failed == (call->role == ROLE_HOST_MEMORY)) {
        ledger_recovered(this_thread.allocation_entry);
        this_thread.failed_allocations = 0;
    }
    if (!result_of(call))
        return;
    struct handle block = new_handle(call, HANDLE_MEMORY);
    block.size = call->out_size ? *(const size_t *)call->out_size * call->height : call->size;
    block.device = (int16_t)contexts_device(block.context);
    block.flags = call->role == ROLE_HOST_MEMORY      ? HANDLE_HOST_MEMORY
                  : call->role == ROLE_MANAGED_MEMORY ? HANDLE_MANAGED_MEMORY
                  : call->has & HAS_STREAM            ? HANDLE_POOL_MEMORY
                                                      : 0;
    if (call->properties)
        place_as_asked(&block, (const void *)call->properties);
    /* Memory from a pool or from cuMemCreate outlives any context. */
    if (call->properties || call->has & HAS_STREAM)
        block.context = 0;
    handles_add(block);
}

void memory_freed(const struct call *call) {
    if (!call->memory)
        return;
    struct death death = death_by(call, DEATH_DESTROYED);
    handles_kill(HANDLE_MEMORY, call->memory, &death);
}

void memory_released(const struct call *call) {
    handles_forget(HANDLE_MEMORY, call->memory, call->began);
}

void graph_instantiated(const struct call *call) {
    handles_add(new_handle(call, HANDLE_GRAPH));
}

void graph_destroyed(const struct call *call) {
    handles_forget(HANDLE_GRAPH, call->graph, call->began);
}
