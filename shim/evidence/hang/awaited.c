#include "evidence/hang/awaited.h"

#include "base/readable.h"
#include "record/resources/blocks.h"
#include "record/work/communicators.h"
#include "report/output/settings.h"
#include "system/os/process.h"

/* The driver queues about twice as many before a launch blocks. */
#define LAUNCHES_IN_A_FULL_QUEUE 500
#define EVERYTHING UINT64_MAX

struct search {
    struct awaited *awaited;
    size_t queue_count, task_count;
    struct stream_task *tasks;
    uint64_t *stalls; /* by a queue's id: work from this epoch on has not started; or 0 */
    bool has_changed;
};

static bool is_known(const struct search *search, const struct queue *queue) {
    return queue && queue_id(queue) && queue_id(queue) < search->queue_count;
}

static void reach(struct search *search, const struct queue *queue, uint64_t epoch,
                  const struct stream_task *through) {
    uint64_t *known = is_known(search, queue) ? &search->awaited->reach[queue_id(queue)] : NULL;
    if (!known || *known >= epoch)
        return;
    if (!*known)
        search->awaited->through[queue_id(queue)] = through;
    *known = epoch;
    search->has_changed = true;
}

/* With 0 for `context`, those of every context. */
static void reach_all(struct search *search, word context, uint64_t epoch) {
    for (size_t id = 1; id < search->queue_count; id++) {
        struct queue_name name = queue_name(queues_at(id));
        if (name.stream != ALL_STREAMS && (!context || !name.context || name.context == context))
            reach(search, queues_at(id), epoch, NULL);
    }
}

static bool is_blocking_stream(word stream) {
    struct handle handle;
    return stream && stream != ALL_STREAMS &&
           !(handles_find(HANDLE_STREAM, stream, NULL, &handle) &&
             handle.flags & HANDLE_NON_BLOCKING);
}

/* The legacy stream and the blocking streams of its context wait for each other. */
static void follow_legacy_stream(struct search *search, struct queue_name from, uint64_t epoch) {
    if (from.stream) {
        if (is_blocking_stream(from.stream))
            reach(search, queues_find((struct queue_name){0, from.context}), epoch, NULL);
        return;
    }
    for (size_t id = 1; id < search->queue_count; id++) {
        struct queue_name name = queue_name(queues_at(id));
        if (name.context == from.context && search->awaited->reach[id] < epoch &&
            is_blocking_stream(name.stream))
            reach(search, queues_at(id), epoch, NULL);
    }
}

static bool is_reached(const struct search *search, const struct queue *queue, uint64_t epoch) {
    return !is_known(search, queue) || epoch < search->awaited->reach[queue_id(queue)];
}

static bool is_shared_event(word event) {
    struct handle handle;
    return handles_find(HANDLE_EVENT, event, NULL, &handle) &&
           handle.flags & HANDLE_EXPORTS_OTHERWISE;
}

static void stall(struct search *search, const struct queue *queue, uint64_t epoch) {
    uint64_t *known = is_known(search, queue) ? &search->stalls[queue_id(queue)] : NULL;
    if (known && (!*known || epoch < *known)) {
        *known = epoch;
        search->has_changed = true;
    }
}

static bool is_behind(const struct search *search, const struct queue *queue, uint64_t epoch) {
    return is_known(search, queue) && search->stalls[queue_id(queue)] &&
           epoch >= search->stalls[queue_id(queue)];
}

static bool is_unrecorded_yet(const struct search *search, uint64_t mark) {
    return mark && is_behind(search, queues_of_mark(mark), queues_epoch_of_mark(mark));
}

static void follow_task(struct search *search, const struct stream_task *task) {
    if (task->running_on && task->first_epoch == task->last_epoch)
        stall(search, task->queue, task->last_epoch);
    if (task->kind != TASK_EVENT_WAIT || !is_reached(search, task->queue, task->first_epoch))
        return;
    if (task->value)
        reach(search, queues_of_mark(task->value), queues_epoch_of_mark(task->value), task);
    else if (!is_shared_event(task->target))
        reach_all(search, 0, task->last_epoch);
    if (is_unrecorded_yet(search, task->first_value))
        stall(search, task->queue, task->first_epoch);
    else if (is_unrecorded_yet(search, task->value))
        stall(search, task->queue, task->last_epoch);
}

static void follow_all(struct search *search) {
    do {
        search->has_changed = false;
        for (size_t i = 0; i < search->task_count; i++)
            follow_task(search, &search->tasks[i]);
        for (size_t id = 1; id < search->queue_count; id++)
            if (search->awaited->reach[id])
                follow_legacy_stream(search, queue_name(queues_at(id)), search->awaited->reach[id]);
    } while (search->has_changed);
}

static uint64_t launches_on(const struct suspects *kernels, const struct queue *queue) {
    uint64_t count = 0;
    for (const struct suspect *each = kernels->all; each < suspects_end(kernels); each++)
        count += each->queue == queue && !each->is_in_graph ? each->count : 0;
    return count;
}

static enum scope scope_of(const struct blocked_call *call, const struct awaited *awaited) {
    if (api_is(call->api, CALL_WAITS_FOR_EVENT))
        return queues_event_mark(call->subject) ? SCOPE_EVENT : SCOPE_PROCESS;
    if (api_is(call->api, CALL_WAITS_FOR_CONTEXT))
        return SCOPE_CONTEXT;
    bool waits_for_stream = api_is(call->api, CALL_WAITS_FOR_STREAM) || awaited->queue_is_full ||
                            (api_is(call->api, CALL_LAUNCH) && settings_sync);
    return waits_for_stream ? SCOPE_STREAM : SCOPE_PROCESS;
}

static void start_from(struct search *search, const struct blocked_call *call) {
    struct awaited *awaited = search->awaited;
    struct queue_name name = {call->stream, call->context};
    uint64_t mark = queues_event_mark(call->subject);
    if (awaited->scope == SCOPE_EVENT) {
        awaited->queue = queues_of_mark(mark);
        reach(search, awaited->queue, queues_epoch_of_mark(mark), NULL);
    } else if (awaited->scope == SCOPE_STREAM) {
        reach(search, awaited->queue, EVERYTHING, NULL);
        follow_legacy_stream(search, name, EVERYTHING);
    } else {
        word context = call->subject ? call->subject : call->context;
        reach_all(search, awaited->scope == SCOPE_CONTEXT ? context : 0, EVERYTHING);
    }
}

static bool is_nccl_kernel(const struct suspect *kernel) {
    return (kernel->work.kind == WORK_KERNEL &&
            starts_with(file_name(kernel->library), "libnccl")) ||
           contains(kernel->name, "ncclDevKernel") || contains(kernel->name, "ncclKernel") ||
           contains(kernel->name, "ncclSym");
}

static bool is_collective(const struct suspect *kernel) {
    static const char parts[][24] = {"all_reduce", "allreduce",      "cross_device",   "all_gather",
                                     "allgather",  "reducescatter",  "reduce_scatter", "all_to_all",
                                     "alltoall",   "barrier_kernel", "nvshmem",        "deep_ep"};
    for (size_t i = 0; kernel->name && i < COUNT_OF(parts); i++)
        if (strcasestr(kernel->name, parts[i]))
            return !is_nccl_kernel(kernel) && (process_rank() >= 0 || communicators_used());
    return false;
}

static void add_kernel(struct search *search, const struct suspect *kernel) {
    /* CuPy compiles its own kernels at run time, so only their names tell them from a user's. */
    bool is_vendors = kernel->is_vendors || starts_with(kernel->name, "cupy_") ||
                      starts_with(kernel->name, "cupyx_");
    /* NVSHMEM's kernels wait for other ranks too. */
    bool can_wait = !is_vendors || kernel->work.kind == WORK_WAIT || is_nccl_kernel(kernel) ||
                    is_collective(kernel) || starts_with(file_name(kernel->library), "libnvshmem");
    if (!is_reached(search, kernel->queue, kernel->first_epoch) || kernel->work.kind == WORK_COPY ||
        kernel->work.kind == WORK_FILL)
        return;
    search->awaited->work[search->awaited->count++] = (struct awaited_work){
        .kernel = kernel,
        .queue = kernel->queue,
        .is_nccl = is_nccl_kernel(kernel),
        .is_collective = is_collective(kernel),
        .suspicion = is_behind(search, kernel->queue, kernel->first_epoch) ? SUSPICION_BEHIND
                     : can_wait                                            ? SUSPICION_POSSIBLE
                                                                           : SUSPICION_VENDORS};
}

static bool value_is_met(const struct stream_task *task, uint64_t value) {
    unsigned unused_bits = 64 - 8U * task->width;
    switch (task->comparison) {
    case CU_STREAM_WAIT_VALUE_GEQ:
        return (int64_t)((value - task->value) << unused_bits) >= 0;
    case CU_STREAM_WAIT_VALUE_EQ:
        return value == task->value;
    case CU_STREAM_WAIT_VALUE_AND:
        return value & task->value;
    default:
        return ~(value | task->value) << unused_bits;
    }
}

/* Reading any other memory would need the GPU, or would move a managed page. */
static bool read_value(const struct stream_task *task, uint64_t *value) {
    struct block block;
    bool is_on_host = (blocks_find(task->target, &block) && block.kind == BLOCK_PINNED) ||
                      blocks_find_range(BLOCK_REGISTERED, task->target, task->width, &block);
    return is_on_host && readable_copy_racing(value, (const void *)task->target, task->width);
}

/* The driver may run host functions one at a time, so any stream's can hold up another's. */
static bool awaits_host_function(const struct search *search) {
    for (const struct stream_task *task = search->tasks; task < search->tasks + search->task_count;
         task++)
        if (task->kind == TASK_HOST_FUNCTION && is_reached(search, task->queue, task->first_epoch))
            return true;
    return false;
}

static void add_task(struct search *search, const struct stream_task *task) {
    struct awaited_work work = {
        .task = task, .queue = task->queue, .suspicion = SUSPICION_POSSIBLE};
    bool is_awaited = is_reached(search, task->queue, task->first_epoch);
    if (!is_awaited && !(task->running_on && awaits_host_function(search)))
        return;
    if (task->kind == TASK_EVENT_WAIT && (task->value || !is_shared_event(task->target)))
        return;
    work.has_value = task->kind == TASK_VALUE_WAIT && read_value(task, &work.value);
    if (work.has_value && value_is_met(task, work.value))
        return;
    if (task->running_on)
        work.suspicion = is_awaited ? SUSPICION_RUNNING : SUSPICION_POSSIBLE;
    else if (task->kind == TASK_HOST_FUNCTION ||
             is_behind(search, task->queue, task->first_epoch - 1))
        work.suspicion = SUSPICION_BEHIND;
    else if (work.has_value)
        work.suspicion = SUSPICION_UNMET;
    search->awaited->work[search->awaited->count++] = work;
}

/* A task comes before the launches that share its epoch. */
static uint64_t order_of(const struct awaited_work *work) {
    return work->task ? work->task->first_epoch << 32
                      : work->kernel->first_epoch << 32 | (uint32_t)work->kernel->order;
}

static int by_suspicion(const void *left, const void *right) {
    const struct awaited_work *a = left;
    const struct awaited_work *b = right;
    if (a->suspicion != b->suspicion)
        return (int)b->suspicion - (int)a->suspicion;
    return (order_of(a) > order_of(b)) - (order_of(a) < order_of(b));
}

void awaited_gather(struct arena *arena, const struct blocked_call *call, struct awaited *awaited) {
    struct search search = {awaited, .queue_count = queues_count()};
    *awaited =
        (struct awaited){.kernels = suspects_gather_with_waits(arena),
                         .queue = queues_find((struct queue_name){call->stream, call->context}),
                         .reach = arena_array(arena, MOST_QUEUES, sizeof(uint64_t)),
                         .through = arena_array(arena, MOST_QUEUES, sizeof(void *))};
    search.task_count = stream_tasks_unfinished(arena, &search.tasks, &awaited->is_whole);
    search.stalls = arena_array(arena, search.queue_count, sizeof *search.stalls);
    awaited->work =
        arena_array(arena, awaited->kernels.count + search.task_count + 1, sizeof *awaited->work);
    awaited->is_whole &= !awaited->kernels.dropped && !arena->exhausted;
    awaited->queue_is_full =
        !api_is(call->api, CALL_WAITS) && api_library(call->api) == LIBRARY_CUDA &&
        api_takes(call->api, ARG_STREAM) && awaited->queue &&
        launches_on(&awaited->kernels, awaited->queue) >= LAUNCHES_IN_A_FULL_QUEUE;
    awaited->scope = scope_of(call, awaited);
    if (arena->exhausted)
        return;
    for (size_t id = 1; id < search.queue_count; id++)
        search.stalls[id] = queue_unfinished_before(queues_at(id));
    start_from(&search, call);
    follow_all(&search);
    for (const struct suspect *kernel = awaited->kernels.all;
         kernel < suspects_end(&awaited->kernels); kernel++)
        add_kernel(&search, kernel);
    for (size_t i = 0; i < search.task_count; i++)
        add_task(&search, &search.tasks[i]);
    qsort(awaited->work, awaited->count, sizeof *awaited->work, by_suspicion);
}
