/* An event under examination, with the few facts that nearly every check needs.
 *
 * Starting an inquiry is cheap, since a failure that repeats in a loop is judged each time. What
 * is slow, such as naming the frames of the stack, is looked up when it is first asked for. The
 * other files in this directory each look up one more kind of fact, and add it to a finding. */
#pragma once

#include "evidence/inquiry/code_facts.h"
#include "evidence/inquiry/event.h"
#include "evidence/inquiry/hardware.h"
#include "evidence/places/place.h"
#include "system/driver/driver.h"

struct inquiry {
    struct arena *arena;
    const struct event *event;
    int code;                  /* the event's */
    const struct call *call;   /* event_inner; may be NULL */
    const struct gpu *gpu;     /* the one that the call concerns; may be NULL */
    bool cuda_works;           /* it has started, in this process */
    bool start_failed;         /* it has not, and the code says why */
    const char *driver_log;    /* what the driver has just logged; may be NULL */
    const char *driver_reason; /* the line of that which says why; may be NULL */

    /* Set by the engine, and only for describing. */
    const char *earlier; /* the headline of the last failure reported; may be NULL */
    bool is_held;        /* it may never be shown, so slow questions are left out */

    bool has_stack, has_code, has_hardware;
    struct hardware hardware;
    struct stack stack;
    struct code_facts gpu_code;
};

/* Runs on the event's thread. Call inquiry_end afterwards. */
void inquiry_start(struct inquiry *inquiry, struct arena *arena, const struct event *event);
void inquiry_end(struct inquiry *inquiry);

struct stack *inquiry_stack(struct inquiry *inquiry);

/* It also makes `gpu` the one that has the error. */
const struct hardware *inquiry_hardware(struct inquiry *inquiry);

/* The call as the program wrote it: "cudaMalloc". The stack shows it even for a static runtime. */
const char *inquiry_call_name(struct inquiry *inquiry);

/* Has the call that the program wrote, or the driver's call beneath it, this trait? */
bool inquiry_is(struct inquiry *inquiry, enum call_trait trait);

/* Did the program call the runtime, rather than the driver? */
bool inquiry_uses_runtime(struct inquiry *inquiry);
/* Picks the name that a function or constant has in the API that the program uses. */
const char *in_callers_api(struct inquiry *inquiry, const char *runtime, const char *driver);

/* The call and its line, as a place. */
struct place place_here(struct inquiry *inquiry);

/* Makes the cause depend on where the call was made. */
void cause_at_call(struct finding *finding, struct inquiry *inquiry);

/* Adds the last failure, which may have led to this one. */
void add_earlier(struct finding *finding, const struct inquiry *inquiry);
