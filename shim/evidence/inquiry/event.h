/* Something that gpushim may have to explain. */
#pragma once

#include "api/call.h"
#include "record/places/sites.h"
#include "report/finding.h"
#include "report/outcome.h"

struct check;
struct gpu;
struct inquiry;

/* What sets one kind of event apart from a plain failed call. Each is defined by one file in
 * events/, and every field may be left out. */
struct event_kind {
    struct ruling ruling;
    bool follows_policy; /* engine/policy.c rules on it instead, as on a failed call */
    bool is_failed_load; /* it is about GPU code, although it has no code that says so */

    /* Its wording comes from the first of these checks that applies (the list ends in NULL), from
     * `describe`, or from both in that order. `diagnosis` is for when no check gives one. */
    const struct check *const *checks;
    void (*describe)(struct inquiry *inquiry, struct finding *finding);
    enum diagnosis diagnosis;

    /* The words of the "call" row, from the call's name and its code. Without this, a report has
     * neither that row nor a stack. */
    const char *(*call_text)(struct inquiry *inquiry, const char *call, const char *code);

    /* Runs as a process that has used CUDA ends, unless it does so in a signal handler. */
    void (*at_exit)(int status);
};

struct event {
    const struct event_kind *kind; /* NULL for a call that failed */
    const void *payload;           /* the kind's own facts */
    uint64_t state; /* a repeat with another value is judged again, as if its numbers differed */
    enum library library; /* whose code it is */
    int code;             /* the one that the program gets, or NO_CODE */
    int thread;

    /* Each has been through call_copy. */
    const struct call *driver;       /* NULL if the runtime failed by itself */
    const struct call *runtime;      /* NULL unless the runtime's calls are visible */
    const struct call *library_call; /* to a watched library; the two above are then NULL */
    const char *name;                /* of the call, if it is none of these */
    const void *function;            /* of the library, that was called */
    uint64_t place;                  /* of that call: see record/work/good_calls.h */
    const char *message;             /* the library's or the loader's own message; may be NULL */

    const struct origin *at; /* where it happened, if that is not here and now */
    int depth;
    uintptr_t addresses[40]; /* of the calls that led here, innermost first; may be given */

    /* Facts that the shared checks read. */
    const struct gpu *gpu;   /* if the call does not show which one it concerns */
    struct origin earlier;   /* a call that led to this one */
    bool hides_load_failure; /* the driver could not load the code, and the runtime gives another
                                error */
    word dead_handle;        /* one that is known to have been destroyed */
    uint32_t image; /* the id of the code that it is about, if the call does not show that */
};

/* The call nearest to the program, and the one nearest to the GPU. Either may be NULL. */
static inline const struct call *event_outer(const struct event *event) {
    return event->runtime ? event->runtime : event->driver ? event->driver : event->library_call;
}

static inline const struct call *event_inner(const struct event *event) {
    return event->driver ? event->driver : event_outer(event);
}
