#include "process/crashed_call.h"

#include <ucontext.h>

#include "api/arguments.h"
#include "intercept/calls/results.h"
#include "intercept/routes/cpu.h"
#include "record/places/thread.h"
#include "system/loader/loaded.h"

static ucontext_t reporter;
static struct call *volatile taken;

static void take(const struct call *call) {
    static char space[32 * KIB];
    static struct arena arena = {space, space + sizeof space, false};
    struct call *copy = arena_array(&arena, 1, sizeof *copy);
    if (copy)
        *copy = call_copy(&arena, call);
    taken = copy;
    setcontext(&reporter);
}

static NOINLINE const struct call *resume(const struct outward_call *wrapper) {
    static volatile bool has_resumed;
    has_resumed = false;
    getcontext(&reporter);
    if (!has_resumed) {
        has_resumed = true;
        registers_return(&wrapper->registers, CUDA_ERROR_UNKNOWN);
    }
    return taken;
}

/* Any other frame of the shim's would return into the program, which must not continue here. */
static const struct call **place_for(const struct outward_call *frame, struct host_crash *crash) {
    struct loaded_segment callee;
    if (frame->function == (uintptr_t)call_library)
        return &crash->library_call;
    for (int api = 0; api < DRIVER_API_COUNT; api++)
        if (frame->function == (uintptr_t)wrapper_of(api))
            return &crash->driver_call;
    return this_thread.runtime_api && loaded_find(frame->callee, &callee) &&
                   starts_with(file_name(callee.name), "libcudart")
               ? &crash->runtime_call
               : NULL;
}

void crashed_calls_recover(struct host_crash *crash) {
    struct outward_call frames[3];
    int count = unwind_outward_calls(frames, COUNT_OF(frames));
    failure_taker = take;
    for (int i = 0; i < count; i++) {
        const struct call **place = place_for(&frames[i], crash);
        /* What lies beyond a callback is not the call that crashed. */
        if (!place || *place)
            break;
        *place = resume(&frames[i]);
    }
}
