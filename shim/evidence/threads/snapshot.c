#include "evidence/threads/snapshot.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "api/call.h"
#include "base/clock.h"
#include "record/places/thread.h"
#include "record/work/communicators.h"
#include "record/work/launches.h"
#include "record/work/progress.h"
#include "system/os/file.h"
#include "system/os/process.h"
#include "system/stacks/blocked_stack.h"
#include "system/stacks/python_threads.h"

enum {
    MOST_THREADS = 2048,
    MOST_VIEWS = 48,
    MOST_WORKERS = 16,
    RECENT_MILLISECONDS = 600,
    MOST_SAMPLES = 32,
    SAMPLE_GAP_NANOSECONDS = 200 * 1000,
    SAMPLING_MILLISECONDS = 50, /* for all threads together */
};

/* A thread at the last snapshot. Its marks go from the outermost frame inwards: each function, then
 * its line, and last the system call. */
static struct history {
    int thread, count;
    uint64_t taken_at, cpu;
    struct mark {
        uint64_t hash, since;
    } marks[2 * PYTHON_MOST_FRAMES + 1];
} histories[MOST_VIEWS];

static struct history *history_of(int thread) {
    struct history *oldest = histories;
    for (struct history *each = histories; each < histories + MOST_VIEWS; each++) {
        if (each->thread == thread)
            return each;
        oldest = each->taken_at < oldest->taken_at ? each : oldest;
    }
    oldest->thread = thread;
    oldest->taken_at = 0;
    return oldest;
}

/* Returns for how long this mark, and all before it, have stayed the same. */
static uint64_t compare_mark(struct history *history, int at, uint64_t hash, uint64_t now) {
    if (at >= history->count || history->marks[at].hash != hash) {
        history->marks[at] = (struct mark){hash, now};
        history->count = at + 1;
    }
    return now - history->marks[at].since;
}

/* Returns whether the thread has used the CPU for most of the time since the last snapshot. */
static bool compare_with_last(struct thread_view *view, uint64_t moved_at, uint64_t now) {
    struct history *history = history_of(view->os.id);
    uint64_t cpu = thread_cpu_microseconds(view->os.id);
    bool is_comparable = history->taken_at && history->taken_at >= moved_at;
    bool was_busy = is_comparable && (cpu - history->cpu) / 1000 > (now - history->taken_at) / 2;
    int at = 0;
    history->count = is_comparable ? history->count : 0;
    for (int i = view->python.count; i--;) {
        const struct python_frame *frame = &view->python.frames[i];
        view->in_function[i] = compare_mark(
            history, at++, hash_string(hash_string(0, frame->file), frame->function), now);
        view->on_line[i] = compare_mark(history, at++, (uint64_t)frame->line, now);
    }
    view->milliseconds = compare_mark(
        history, at, view->depth ? hash_bytes(0, view->native, sizeof view->native) : now, now);
    history->taken_at = now;
    history->cpu = cpu;
    return was_busy;
}

/* How many of the outermost calls the two stacks share. */
static int shared_calls(const struct python_stack *one, const struct python_stack *other) {
    int shared = 0;
    while (shared < MIN(one->count, other->count)) {
        const struct python_frame *a = &one->frames[one->count - 1 - shared];
        const struct python_frame *b = &other->frames[other->count - 1 - shared];
        if (!equals(a->function, b->function) || !equals(a->file, b->file))
            break;
        shared++;
        if (a->line != b->line)
            break;
    }
    return shared;
}

/* Snapshots are few, and can all find a running thread in the same short function by chance. So
 * its stack is sampled a number of times, to see which calls return meanwhile. */
static void find_short_calls(struct arena *arena, struct memory_reader memory, word state,
                             struct thread_view *view, uint64_t deadline) {
    struct history *history = history_of(view->os.id);
    uint64_t last_cpu = history->cpu;
    int lasting = view->python.count;
    for (int samples = 0; samples < MOST_SAMPLES && lasting > 1 && !forks_held_up &&
                          clock_milliseconds() < deadline;) {
        struct arena scratch = *arena;
        struct python_stack sample;
        syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = SAMPLE_GAP_NANOSECONDS}, NULL);
        uint64_t cpu = thread_cpu_microseconds(view->os.id);
        if (cpu == last_cpu) /* it has not run since */
            continue;
        last_cpu = cpu;
        samples++;
        python_thread_stack(&scratch, memory, state, &sample);
        int shared = shared_calls(&view->python, &sample);
        lasting = shared ? MIN(lasting, shared) : lasting;
    }
    view->short_calls = view->python.count - lasting;
    if (view->short_calls)
        history->count = MIN(history->count, 2 * lasting);
}

static struct thread_progress *progress_of(int thread) {
    struct thread_progress *each = progress_all();
    while (each && !(each->is_owned && each->thread == thread))
        each = each->next;
    return each;
}

static bool waits_for_loader(const struct thread_view *view) {
    for (int i = 0; i < view->python.count; i++)
        if (ends_with(view->python.frames[i].file, "torch/utils/data/dataloader.py") &&
            ends_with(view->python.frames[i].function, "_get_data"))
            return true;
    return false;
}

static void find_activity(struct arena *arena, struct memory_reader memory,
                          struct thread_view *view, bool was_busy, uint64_t now) {
    struct thread_progress *progress = view->os.pid ? NULL : progress_of(view->os.id);
    const char *blocked = was_busy ? NULL : thread_blocked_text(arena, memory, &view->os);
    struct blocked_call call;
    if (progress && progress->waited && progress_copy_call(progress, &call)) {
        const struct location *locations;
        view->activity = ACTIVITY_IN_CUDA_CALL;
        view->doing = format(arena, "%s %s", call.is_polling ? "polling" : "blocked in",
                             api_public_name(arena, api_names[call.origin.api]));
        view->milliseconds = progress->waited;
        view->depth = sites_get(call.origin.site, &locations);
        memcpy(view->native, locations, (size_t)view->depth * sizeof *locations);
    } else if (progress && launches_were_made() &&
               now - progress->moved_at < MIN(RECENT_MILLISECONDS, progress_held_after())) {
        view->activity = ACTIVITY_USING_GPU;
        view->doing = "running GPU work";
    } else {
        view->activity = blocked ? ACTIVITY_BLOCKED : ACTIVITY_COMPUTING;
        view->doing = !blocked                 ? "computing"
                      : waits_for_loader(view) ? "waiting for a data loader's worker"
                                               : blocked;
    }
}

static void read_native_stack(struct arena scratch, struct memory_reader memory,
                              struct thread_view *view) {
    uintptr_t addresses[COUNT_OF(view->native)];
    struct loaded_segment segment;
    int count = unwind_blocked(memory, &view->os, addresses, COUNT_OF(addresses));
    for (int i = 0;
         i < count && loaded_find_racing(&scratch, addresses[i], &segment) && !scratch.exhausted;
         i++)
        view->native[view->depth++] = objects_locate_in(&segment, addresses[i]);
}

/* The pools and pollers of CUDA and its libraries, which never hold a job up by themselves. */
static bool is_only_in_libraries(const struct thread_view *view) {
    for (int i = 0; i < view->depth; i++) {
        const struct object *object = objects_get(view->native[i]);
        if (object && !is_vendor_library(object->path) &&
            !is_c_library(&(struct frame){.object = object->path}) &&
            !starts_with(file_name(object->path), "libstdc++"))
            return false;
    }
    return true;
}

static bool is_same_stack(const struct thread_view *one, const struct thread_view *other) {
    if (one->python.count != other->python.count || !equals(one->doing, other->doing))
        return false;
    for (int i = 0; i < one->python.count; i++)
        if (one->python.frames[i].line != other->python.frames[i].line ||
            !equals(one->python.frames[i].file, other->python.frames[i].file))
            return false;
    return !memcmp(one->native, other->native, sizeof one->native);
}

/* How sure it is that this thread drives the GPU. Autograd's threads work for a Python thread. */
static int claim_to_lead(int thread, bool has_python) {
    const struct thread_progress *progress = progress_of(thread);
    return 16 * has_python + 8 * (progress && progress->waited) +
           4 * (thread == communicators_last_caller) + 2 * (progress != NULL) +
           (thread == getpid());
}

/* A forked worker runs on a copy of the state of the thread that made it. */
static void add_workers(struct arena *arena, word state, struct thread_snapshot *snapshot) {
    char *next =
        file_read(arena, format(arena, "/proc/self/task/%d/children", snapshot->threads->os.id))
            .data;
    snapshot->workers = arena_array(arena, MOST_WORKERS, sizeof *snapshot->workers);
    for (int pid; snapshot->workers && snapshot->worker_count < MOST_WORKERS &&
                  (pid = (int)strtol(next, &next, 10));) {
        struct thread_view *view = &snapshot->workers[snapshot->worker_count];
        if (!thread_read(arena, pid, pid, &view->os) || !equals(view->os.name, "pt_data_worker"))
            continue;
        struct memory_reader memory = memory_open(pid);
        python_thread_stack(arena, memory, state, &view->python);
        find_activity(arena, memory, view, false, 0);
        memory_close(memory);
        view->copies = 1;
        snapshot->worker_count++;
    }
}

struct candidate {
    int id, claim;
    word state; /* Python's; may be 0 */
};

static int by_claim(const void *left, const void *right) {
    const struct candidate *a = left;
    const struct candidate *b = right;
    return a->claim != b->claim ? b->claim - a->claim : a->id - b->id;
}

/* Beneath Python, a thread with no Python frames matters only if it uses CUDA. */
static int list_candidates(struct arena *arena, struct memory_reader memory,
                           struct candidate *candidates) {
    int ids[MOST_THREADS];
    struct python_thread_id states[MOST_THREADS];
    struct python_stack stack;
    int thread_count = threads_list(0, ids, MOST_THREADS);
    int state_count = python_threads_list(memory, states, MOST_THREADS);
    int count = 0;
    for (const int *id = ids; id < ids + thread_count; id++) {
        struct arena scratch = *arena;
        word state = 0;
        if (forks_held_up)
            return 0;
        for (int i = 0; i < state_count; i++)
            state = states[i].id == *id ? states[i].state : state;
        stack.count = 0;
        if (state)
            python_thread_stack(&scratch, memory, state, &stack);
        int claim = claim_to_lead(*id, stack.count);
        if (*id != this_thread_id() && (claim || !state_count))
            candidates[count++] = (struct candidate){*id, claim, state};
    }
    qsort(candidates, (size_t)count, sizeof *candidates, by_claim);
    return count;
}

struct thread_snapshot threads_snapshot(struct arena *arena, uint64_t moved_at) {
    struct candidate candidates[MOST_THREADS];
    struct memory_reader memory = memory_open(0);
    struct thread_snapshot snapshot = {
        .threads = arena_array(arena, MOST_VIEWS, sizeof(struct thread_view))};
    uint64_t now = clock_milliseconds();
    int count = snapshot.threads ? list_candidates(arena, memory, candidates) : 0;
    uint64_t deadline = clock_milliseconds() + SAMPLING_MILLISECONDS;
    for (const struct candidate *each = candidates;
         each < candidates + count && snapshot.count < MOST_VIEWS && !forks_held_up; each++) {
        struct thread_view *view = memset(&snapshot.threads[snapshot.count], 0, sizeof *view);
        if (!thread_read(arena, 0, each->id, &view->os))
            continue;
        if (each->state)
            python_thread_stack(arena, memory, each->state, &view->python);
        read_native_stack(*arena, memory, view);
        if (snapshot.count && !view->python.count && each->claim < 4 && is_only_in_libraries(view))
            continue;
        find_activity(arena, memory, view, compare_with_last(view, moved_at, now), now);
        if (view->activity == ACTIVITY_COMPUTING || view->activity == ACTIVITY_USING_GPU)
            find_short_calls(arena, memory, each->state, view, deadline);
        struct thread_view *same = snapshot.threads;
        while (same < view && !is_same_stack(same, view))
            same++;
        same->copies++;
        snapshot.count += same == view;
    }
    memory_close(memory);
    if (snapshot.count && waits_for_loader(snapshot.threads))
        add_workers(arena, candidates->state, &snapshot);
    return snapshot;
}
