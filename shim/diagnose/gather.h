/* Collects the facts of a failure from the records and the system. The only part of diagnose/ that
 * does I/O. It runs on the failing thread and needs a large stack. */
#pragma once

#include "diagnose/facts.h"
#include "state/sites.h"

/* The sizes of a kernel's parameters. */
struct parameter_layout {
    size_t count;
    size_t sizes[128];
};

struct failure {
    enum moment moment;
    const struct call *driver;  /* NULL if the runtime failed by itself */
    const struct call *runtime; /* NULL unless a shared runtime was called */
    const char *name;           /* of the call, if it is neither's */
    const struct origin *at;    /* where it happened, if that is not here and now */
    struct origin earlier;      /* see facts.earlier_place */
    uint16_t earlier_entry;
    const struct parameter_layout *layout; /* of a launch under GPUSHIM_SYNC */
    word dead_handle;                      /* see facts.dead_handle */
    int code;
    int thread;
    int depth;
    uintptr_t addresses[40];
};

/* The call that the program made, or NULL. */
static inline const struct call *failure_outer(const struct failure *failure) {
    return failure->runtime ? failure->runtime : failure->driver;
}

/* `facts` starts zeroed. Give it to facts_release afterwards. */
void gather(struct arena *arena, const struct failure *failure, struct facts *facts);
void facts_release(struct facts *facts);

/* What is too slow to ask for a finding that may never be shown. */
void gather_other_users(struct arena *arena, struct facts *facts);

/* Only a launch's grid, block, cluster and shared memory. */
struct launch_facts gather_shape(const struct call *call);

/* The machine and its driver files. Needs no CUDA. */
void gather_installation(struct arena *arena, const char *libcuda, struct facts *facts);

/* Between the gather files. */
struct place gather_place(struct arena *arena, struct origin origin);
void gather_image(struct arena *arena, struct facts *facts);
void gather_memory(struct arena *arena, struct facts *facts);
struct pointer_facts gather_pointer(struct arena *arena, const struct facts *facts, word address);
void gather_launch(struct facts *facts);
void gather_fault(struct arena *arena, const struct failure *failure, struct facts *facts);
void gather_capture(struct arena *arena, struct facts *facts);
void gather_start(struct arena *arena, struct facts *facts);
