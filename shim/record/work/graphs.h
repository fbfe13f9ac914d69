/* What each executable graph runs, copied as it is instantiated: a fault may come long after the
 * graph that it was made from is gone. */
#pragma once

#include "record/work/parameters.h"

enum work_kind {
    WORK_KERNEL,
    WORK_COPY,
    WORK_FILL,
    WORK_WAIT,    /* a host function, or a wait for an event, a value or a semaphore */
    WORK_UNKNOWN, /* stands for nodes that could not be read */
};

struct graph_work {
    word what; /* a kernel's handle, as it was looked up if that was seen */
    uint64_t serial;
    word function;
    uint32_t site; /* where it was captured or added */
    uint8_t kind;  /* enum work_kind */
    struct argument_plan plan;
    word values[MOST_POINTERS];
    int64_t numbers[MOST_NUMBERS];
};

struct graph {
    word handle;
    uint64_t serial; /* of its handle */
    bool
        is_whole; /* false if it has nodes that cannot be read, or changes that were not followed */
    bool has_collectives;
    unsigned updates;
    uint64_t tensors_clock; /* when it was read */
    size_t count, capacity;
    struct graph_work *work;
};

/* False, adding nothing, when it holds too much. */
bool graph_add_work(struct graph *graph, const struct graph_work *work);

/* Takes over its work, and replaces any graph with that handle. */
void graphs_keep(const struct graph *graph);
void graphs_remove(word handle, uint64_t older_than);

/* Marks it as no longer whole. Returns how often it has been changed before. */
unsigned graphs_note_change(word handle);

/* Visits the graph under a lock. False if it is gone. */
bool graphs_visit(word handle, uint64_t serial,
                  void (*visit)(const struct graph *graph, void *context), void *context);

/* Where a node was made, remembered until it is instantiated. `what` is its kernel, or 0. */
void graphs_set_node_site(word node, word what, uint32_t site);
uint32_t graphs_node_site(word node, word what);
