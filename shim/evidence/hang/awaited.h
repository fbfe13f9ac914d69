/* The unfinished work that a blocked call waits for, followed from stream to stream. */
#pragma once

#include "evidence/fault/suspects.h"
#include "record/work/progress.h"
#include "record/work/stream_tasks.h"

enum scope {
    SCOPE_STREAM,
    SCOPE_EVENT,
    SCOPE_CONTEXT,
    SCOPE_PROCESS, /* the driver may hold the call up for any work */
};

/* How likely a piece of work is to be the one that does not end. */
enum suspicion {
    SUSPICION_BEHIND,  /* it cannot have started: something before it is unfinished */
    SUSPICION_VENDORS, /* a vendor's kernel, which waits for nothing outside itself */
    SUSPICION_POSSIBLE,
    SUSPICION_UNMET,   /* a wait for a value that is not there */
    SUSPICION_RUNNING, /* a host function that has started */
};

/* A kernel or a task. */
struct awaited_work {
    const struct suspect *kernel;
    const struct stream_task *task;
    const struct queue *queue; /* NULL if it ran on several */
    enum suspicion suspicion;
    bool is_nccl;
    bool is_collective; /* by its name, and not NCCL's: it likely waits for other ranks */
    bool has_value;     /* of a wait for one that the host can read */
    uint64_t value;
};

struct awaited {
    enum scope scope;
    const struct queue *queue; /* the call's own; may be NULL */
    bool is_whole;
    bool queue_is_full;
    size_t count;
    struct awaited_work *work; /* the most suspect first, and then the earliest */
    /* By a queue's id: the epoch before which its work is waited for, or 0; and the wait for an
     * event that leads to it, or NULL. */
    uint64_t *reach;
    const struct stream_task **through;
    struct suspects kernels; /* free `all` afterwards */
};

void awaited_gather(struct arena *arena, const struct blocked_call *call, struct awaited *awaited);
