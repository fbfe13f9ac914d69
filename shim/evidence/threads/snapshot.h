/* Where the program's threads are, and what they are doing. Only the watcher takes snapshots. It
 * compares each with the earlier ones, to tell how long a thread has been in each frame. */
#pragma once

#include "evidence/places/stack.h"
#include "system/os/threads.h"
#include "system/stacks/python.h"

enum activity {
    ACTIVITY_BLOCKED,
    ACTIVITY_COMPUTING,
    ACTIVITY_USING_GPU,
    ACTIVITY_IN_CUDA_CALL,
};

struct thread_view {
    struct os_thread os;
    enum activity activity;
    const char *doing; /* in words */
    int copies;        /* threads with this same stack, itself included */
    struct python_stack python;
    int short_calls; /* how many of its innermost frames were seen to return */
    /* The least time that it has been in each Python frame's function, and on its line. */
    uint64_t in_function[PYTHON_MOST_FRAMES], on_line[PYTHON_MOST_FRAMES];
    uint64_t milliseconds; /* the same for the CUDA call or system call that it is blocked in */
    int depth;
    struct location native[32];
};

struct thread_snapshot {
    int count, worker_count;
    struct thread_view *threads; /* the first is the one that drives the GPU */
    struct thread_view *workers; /* the processes of a data loader that it waits for */
};

/* Inside the guard. The job last made progress at `moved_at`, so what was seen before then says
 * nothing of how long it has stood still. */
struct thread_snapshot threads_snapshot(struct arena *arena, uint64_t moved_at);
