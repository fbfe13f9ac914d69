/* What all recorders share. */
#include "hook/record.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <stdatomic.h>

#include "hook/guard.h"
#include "hook/loader.h"
#include "hook/thread.h"
#include "state/contexts.h"
#include "system/driver.h"
#include "system/unwind.h"

THREAD_LOCAL struct thread this_thread;

static atomic_bool unwinder_chosen;

void record(recorder *function, const struct call *call) {
    struct guard guard;
    if (!guard_enter(&guard))
        return;
    function(call);
    guard_leave(&guard);
}

/* libunwind also exports _Unwind_* and backtrace, which must stay libgcc's and glibc's. So it is
 * either linked in and hidden, or opened privately. */
static unwinder find_libunwind(void) {
#ifdef LIBUNWIND_IS_BUILT_IN
    int unw_backtrace(void **addresses, int capacity);
    return unw_backtrace;
#else
    void *library = loader_open("libunwind.so.8", RTLD_NOW | RTLD_LOCAL);
    return library ? (unwinder)loader_symbol(library, "unw_backtrace") : NULL;
#endif
}

/* Another thread that gets here meanwhile uses glibc's unwinder. */
void choose_unwinder(void) {
    if (LIKELY(unwinder_chosen) || atomic_exchange(&unwinder_chosen, true))
        return;
    int begun = loader_begin();
    /* libunwind locks after ThreadSanitizer has let go of an ending thread, and crashes it. */
    unwinder fast = loader_symbol(RTLD_DEFAULT, "__tsan_init") ? NULL : find_libunwind();
    unwind_use(fast);
    /* glibc loads its unwinder on first use, which would take the loader's lock later on. */
    void *address;
    if (!fast)
        backtrace(&address, 1);
    loader_end(begun);
}

int capture_stack(uintptr_t *addresses, int capacity) {
    choose_unwinder();
    return unwind_stack(addresses, capacity);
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
