/* The work that had not been proved finished when a fault was seen, and what rules some of it out.
 */
#pragma once

#include "evidence/fault/address.h"
#include "record/work/graphs.h"
#include "record/work/launches.h"

/* One kernel as launched from one place, or one node of a graph. */
struct suspect {
    /* Its `site` is where it was captured, and its values are those of its last launch. */
    struct graph_work work;
    const char *name;    /* mangled; NULL if it was not seen */
    const char *library; /* may be NULL */
    uint32_t image;
    int device;
    uint32_t first_shared;     /* see struct launch_facts */
    const struct queue *queue; /* NULL for a graph that was launched on several streams */
    struct origin launched;
    bool is_in_graph;
    struct origin instantiated;
    uint64_t count, first_epoch, last_epoch;
    uint64_t later; /* launches by its thread after it */
    uint64_t order;
    bool is_vendors, has_unknown_arguments;
    bool ran_well;          /* this kernel has finished before */
    bool is_ruled_out;      /* by the instruction, or by the assertion */
    struct pointer_fit fit; /* the best of its pointers' */
    struct position fitting;
    /* For each pointer whose fit has that rank, its tensor. */
    const struct tensor_life *fitting_tensors[MOST_POINTERS];
    struct first_launch first; /* all 0 unless it has finished */
    struct launch_sizes sizes; /* all 0 in a graph */
    uint64_t tensors_clock;    /* at its last launch */
    uint64_t graph_clock;      /* when its graph was instantiated */
};

struct suspects {
    struct suspect *all; /* those of one kernel are together, in order */
    size_t count, capacity;
    uint64_t dropped; /* launches of which nothing is known */
};

static inline struct suspect *suspects_end(const struct suspects *suspects) {
    return suspects->count ? suspects->all + suspects->count : suspects->all;
}

/* With NULL for `touched`, no pointer fits. Free `all` afterwards. */
struct suspects suspects_gather(struct arena *arena, const struct touched *touched);

/* For a hang: also graphs' nodes that wait, which cannot fault. */
struct suspects suspects_gather_with_waits(struct arena *arena);

bool suspects_share_kernel(const struct suspect *one, const struct suspect *other);

/* Is the argument at this position a plain pointer, by the kernel's C++ name? */
bool suspect_takes_pointer(struct arena arena, const struct suspect *suspect,
                           struct position position);
