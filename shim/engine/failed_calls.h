/* From a failed call to an event: which failures are new, and which only echo another. All of this
 * runs inside the guard. */
#pragma once

#include "engine/causes/table.h"
#include "evidence/inquiry/event.h"

/* Beneath a runtime, this waits for the runtime's answer: the runtime may recover, and
 * otherwise the two are one finding. */
void driver_call_failed(const struct call *call, int code);

/* `has_deferred` if a driver call has failed beneath this one. */
void runtime_call_failed(const struct call *call, int code, bool has_deferred);

/* Investigates an event whose calls have not been copied yet, and notes it for its echoes. */
void conclude(const struct event *given);

/* The same for a driver call that is about to be made. Its own failure is then not reported again.
 */
void conclude_before_call(const struct event *given);

struct last_failure {
    int code;
    uint16_t api;
    cause_id cause;
    uint32_t launches_before, work_before;
    word link;
    struct origin origin;
};

/* The one that cudaGetLastError would give on this thread. */
const struct last_failure *last_runtime_failure(void);

/* The causes of the launches that failed just before it, with its code and no work in between.
 * The list ends in 0. */
const cause_id *launches_failed_alike(void);

/* In a forked child. */
void forget_failures(void);

/* Counts the failures of this process, repeats included. A library's thunk reads it. */
extern _Atomic uint32_t failures_concluded HIDDEN;

/* Has a call of CUDA's own failed since that count was `count`? Probes do not count. */
bool failed_since(uint32_t count, bool in_any_thread);
