/* Something that gpushim may have to explain. */
#pragma once

#include "api/call.h"
#include "record/progress.h"
#include "report/finding.h"

enum event_kind {
    EVENT_CALL_FAILED,
    EVENT_DEAD_HANDLE,     /* a call is about to be given a handle that was destroyed */
    EVENT_LOAD_LOGGED,     /* the driver's log shows that runtime 11 could not load code */
    EVENT_LAUNCH_FAULTED,  /* GPUSHIM_SYNC waited for a launch, and met a fault */
    EVENT_ERROR_LEFT_OVER, /* cudaGetLastError fetched what an earlier call left behind */
    EVENT_NO_START,        /* the driver is missing or too old, and no call that we see says so */
    EVENT_LATE_CALL,    /* a call failed after CUDA had shut down, and the program then gave up */
    EVENT_PLAN_REFUSED, /* by cuDNN, and the program then gave up */
    EVENT_MIX_STARTED,  /* cuBLAS has started over another release's cuBLASLt */
    EVENT_DLOPEN_FAILED,
    EVENT_BLOCKED,      /* a call has not returned */
    EVENT_SLOW_COMPILE, /* of PTX, by the driver */
    EVENT_INSPECTION,   /* `gpushim inspect` found code that would not load */
};

/* A blocked call, among all that the process has now. */
struct hang {
    const struct blocked_call *call, *all;
    int count;
};

struct event {
    enum event_kind kind;
    enum library library; /* whose code it is */
    int code;             /* the one that the program gets, or NO_CODE */
    enum severity severity;
    int thread;

    /* Each has been through call_copy. */
    const struct call *driver;       /* NULL if the runtime failed by itself */
    const struct call *runtime;      /* NULL unless the runtime's calls are in sight */
    const struct call *library_call; /* to a watched library; the two above are then NULL */
    const char *name;                /* of the call, if it is none of these */
    const void *function;            /* of the library, that was called */
    const char *message;             /* the library's or the loader's own words; may be NULL */

    const struct origin *at; /* where it happened, if that is not here and now */
    int depth;
    uintptr_t addresses[40]; /* of the calls that led here, innermost first */

    struct origin earlier;   /* the call that left the error over, or that subscribed to CUPTI */
    uint16_t earlier_entry;  /* the ledger's, for the error that was left over */
    bool hides_load_failure; /* the driver could not load the code, and the runtime gives another
                                error */
    word dead_handle;        /* for EVENT_DEAD_HANDLE */
    const struct hang *hang; /* for EVENT_BLOCKED */
    uint32_t image;          /* for EVENT_SLOW_COMPILE: the id of the slowest */
};

/* The call nearest to the program, and the one nearest to the GPU. Either may be NULL. */
static inline const struct call *event_outer(const struct event *event) {
    return event->runtime ? event->runtime : event->driver ? event->driver : event->library_call;
}

static inline const struct call *event_inner(const struct event *event) {
    return event->driver ? event->driver : event_outer(event);
}
