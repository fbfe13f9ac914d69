/* Every distinct launch that has not been proved finished, however far the CPU has run ahead.
 *
 * Launches are distinct if they differ in kernel, stream, call stack, Python stack or test. Each
 * thread has a log of its own, which outlives it. A launch that is already in the log is only
 * updated, with no lock: its count, its epochs, its sizes and its pointers. When the pointers
 * change before it has finished, the old ones go to a ring. Finished launches are swept out when
 * room is short. If there still is none, the launch is counted as dropped, on its stream. */
#pragma once

#include "record/resources/queues.h"
#include "record/work/parameters.h"

/* What is launched, by the wrapper whose __builtin_dwarf_cfa() is `anchor`. */
struct launching {
    word what; /* a function or a graph */
    word stream;
    struct kernel_arguments arguments;
    const void *anchor;
    uint64_t blocks; /* in its grid */
};

/* A launch's sizes are its numeric arguments, and then the blocks in its grid. */
#define GRID_SIZE MOST_NUMBERS
#define SIZE_COUNT (MOST_NUMBERS + 1)

struct launch_sizes {
    int64_t largest[SIZE_COUNT];
    int64_t largest_finished[SIZE_COUNT]; /* among launches that were proved finished */
    uint8_t have_varied;                  /* a bit for each, among the unfinished ones */
};

/* When a launch was made, and how large. */
struct launch_moment {
    uint64_t epoch, tensors_clock, blocks;
};

/* What never changes about a launch. */
struct launch_facts {
    word what;       /* 0 for those that were dropped */
    uint64_t serial; /* of its handle; 0 if that is not known */
    word function;   /* the CUfunction that ran; may be 0 */
    struct origin origin;
    uint32_t context;      /* its number */
    uint32_t first_shared; /* bytes of dynamic shared memory */
    bool is_graph, is_vendors;
    struct first_launch {
        uint64_t blocks;
        uint32_t tensor_units[MOST_POINTERS]; /* of the tensor that starts at each pointer, or 0 */
    } first;
};

/* Before a launch. A program's steps repeat, so the likely record is fetched from memory while the
 * driver works. */
void launches_expect(void);

/* Updates the record of a launch that is already in the log. False if launches_add must be called
 * instead. */
bool launches_repeat(const struct launching *launching);

/* Inside the guard. `stack` may be NULL if the rest of the key tells the launch apart. */
void launches_add(const struct launching *launching, const struct launch_facts *facts,
                  const struct argument_plan *plan, const struct known_stack *stack, word context);

/* Inside the guard: the same as launches_repeat, but it also makes room that is wanted. */
bool launches_repeat_with_care(const struct launching *launching);

struct launch_history {
    const struct launch_facts *facts;
    const struct argument_plan *plan;
    const struct queue *queue, *context_queue;
    bool is_finished;
    bool ran_well;       /* an earlier launch of it was proved finished */
    bool lost_arguments; /* some of its earlier ones have left the ring */
    /* Since it was last seen to be finished. */
    uint64_t count, first_epoch, last_epoch;
    struct launch_sizes sizes;
    /* Of its last. */
    word values[MOST_POINTERS];
    int64_t numbers[MOST_NUMBERS];
    uint64_t tensors_clock;
    uint64_t later; /* launches by its thread after its last */
};

struct launch_visitor {
    /* Returns what `arguments` is to be given, or NULL to skip that. */
    void *(*launch)(const struct launch_history *history, void *context);
    void (*arguments)(void *launch, struct launch_moment moment, const word *values, void *context);
    void *context;
    bool is_in_a_hurry; /* the process is ending: see lock_take_briefly */
};

/* Runs under a log's lock. Returns false if a launch could not even be counted as dropped. */
bool launches_visit(struct launch_visitor visitor);

bool launches_were_made(void);
