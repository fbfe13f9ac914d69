/* Collects the facts of a failure from the records and the system. The only part of diagnose/ that
 * does I/O. It runs on the failing thread and needs a large stack. */
#pragma once

#include "diagnose/facts.h"
#include "state/sites.h"

struct failure {
    enum moment moment;
    const struct call *driver;  /* NULL if the runtime failed by itself */
    const struct call *runtime; /* NULL unless a shared runtime was called */
    int code;
    int thread;
    bool init_was_called;
    int depth;
    uintptr_t addresses[40];
};

/* `facts` starts zeroed. Give it to facts_release afterwards. */
void gather(struct arena *arena, const struct failure *failure, struct facts *facts);
void facts_release(struct facts *facts);

/* Between the gather files. */
void gather_stack(struct arena *arena, const struct location *locations, int count,
                  struct stack *stack);
struct place gather_place(struct arena *arena, struct origin origin);
void gather_image(struct arena *arena, struct facts *facts);
