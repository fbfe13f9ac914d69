/* What successful calls record. calls.txt says which call uses which function. */
#pragma once

#include "base/call.h"
#include "state/handles.h"

typedef void recorder(const struct call *call);

/* Runs `function` inside the guard. */
void record(recorder *function, const struct call *call);

/* For recorders. */
struct origin origin_of(const struct call *call);
struct death death_by(const struct call *call, enum death_cause cause);
uint32_t current_context_number(struct origin origin);
static inline word result_of(const struct call *call) {
    return call->out ? *(const word *)call->out : 0;
}

/* Fills `addresses` with the program's stack, and returns its depth. */
int capture_stack(uintptr_t *addresses, int capacity);

/* before= */
void note_time(struct call *call);
void note_context(struct call *call);
void forget_fatbin(struct call *call);

/* after= */
recorder doubt_functions;

/* record= */
recorder context_created, green_context_created, context_destroyed, context_detached,
    primary_retained, primary_released, primary_reset, context_set, context_pushed, context_popped,
    peer_enabled;
recorder stream_created, stream_destroyed, event_created, shared_event_opened, event_destroyed,
    memory_allocated, memory_freed, memory_released, graph_instantiated, graph_destroyed;
recorder module_loaded, library_loaded, module_unloaded, module_of_library, function_found,
    function_of_kernel, fatbin_registered, symbol_registered;
recorder link_created, link_input_added, link_completed, link_destroyed;
recorder capture_begun, capture_ended, recorded_in_capture, waited_in_capture;

/* Launches under GPUSHIM_SYNC, or while something is being captured. */
void launch_begins(const struct call *call);
recorder launched_with_care;

/* Inside the guard: a driver call has failed while something is being captured. */
void failed_in_capture(const struct call *call, int code);
