/* What all recorders share. */
#include "hook/record.h"

#include "hook/guard.h"
#include "hook/loader.h"
#include "hook/thread.h"
#include "state/contexts.h"
#include "system/driver.h"

THREAD_LOCAL struct thread this_thread;

void record(recorder *function, const struct call *call) {
    struct guard guard;
    if (!guard_enter(&guard))
        return;
    function(call);
    guard_leave(&guard);
}

struct origin origin_of(const struct call *call) {
    uintptr_t addresses[SITE_DEPTH];
    int depth = capture_stack(addresses, SITE_DEPTH);
    return (struct origin){sites_intern(addresses, depth, loader_unloads()),
                           this_thread.runtime_api ? this_thread.runtime_api : call->api,
                           this_thread_id()};
}

struct death death_by(const struct call *call, enum death_cause cause) {
    return (struct death){cause, origin_of(call), call->began};
}

uint32_t current_context_number(struct origin origin) {
    word context = driver_current_context();
    uint32_t number = context ? contexts_living_number(context) : 0;
    if (context && !number)
        return contexts_add(context, driver_current_device(), CONTEXT_UNSEEN, origin);
    return number;
}

void note_time(struct call *call) {
    call->began = handles_clock();
}
