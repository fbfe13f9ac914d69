/* The NCCL calls that each graph holds. A captured call does nothing until its graph is launched,
 * and is then made again at each launch. All of this needs the communicators' lock. */
#pragma once

#include "record/work/communicators.h"

/* A call that has been made, and is to be counted later. */
struct deferred_call {
    word communicator; /* its handle */
    word stream;
    struct nccl_call call;
};

struct replay {
    word graph;       /* a graph or an executable one */
    uint64_t capture; /* the driver's id for the one that made it */
    size_t count;
    struct deferred_call *calls;
};

/* False if there is no memory. */
bool replays_add(word graph, uint64_t capture, struct deferred_call call);
bool replays_copy(word from, word to);

void replays_forget(word graph);

/* NULL if it holds no NCCL call. */
const struct replay *replays_find(word graph);
