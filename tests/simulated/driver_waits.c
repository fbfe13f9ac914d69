/* Work that takes time. A kernel with "spin" or "ncclDevKernel" in its name lasts until the int
 * that its first argument points to is set; all others end as soon as their stream gets to them.
 * NCCL's sets the next int as it starts.
 *   SIM_QUERY_BLOCKS  1 if a query of a busy stream waits for it
 *   SIM_QUERY_DELAY   milliseconds for which a query is held up, as by another thread's call */
#include <pthread.h>
#include <unistd.h>

#include "base/clock.h"
#include "driver.h"

enum {
    QUEUE_LENGTH = 1024,
    LONGEST_SPIN_MILLISECONDS = 20000,
    WAIT_FOR_EQUAL = 1,
};

static struct task {
    enum {
        SPIN,
        COLLECTIVE,
        VALUE,
        EVENT_WAIT,
        HOST_FUNCTION,
    } kind;
    const struct object *context, *stream;
    uint64_t number, queued_at;
    volatile uint32_t *address;
    uint32_t value, comparison;
    const struct object *source; /* the stream of an event, */
    uint64_t source_number;      /* and how far it had got */
    void (*function)(void *);
    void *data;
    bool has_returned;
    struct task *next;
} * tasks;

static uint64_t last_number;

static const struct object *plain(const struct object *stream) {
    return (word)stream <= 2 ? NULL : stream;
}

/* The legacy stream and the blocking ones wait for each other. */
static bool orders(const struct object *one, const struct object *other) {
    return one == other || other == ANY_STREAM || (!one && !other->flags) ||
           (!other && !one->flags);
}

static const struct task *first_before(const struct object *context, const struct object *stream,
                                       uint64_t number) {
    for (const struct task *task = tasks; task && task->number <= number; task = task->next)
        if (task->context == context && orders(task->stream, plain(stream)))
            return task;
    return NULL;
}

static bool has_started(const struct task *task) {
    return !first_before(task->context, task->stream, task->number - 1);
}

static bool is_over(const struct task *task) {
    switch (task->kind) {
    case SPIN:
    case COLLECTIVE:
        return *task->address || clock_milliseconds() - task->queued_at > LONGEST_SPIN_MILLISECONDS;
    case VALUE:
        return task->comparison == WAIT_FOR_EQUAL ? *task->address == task->value
                                                  : *task->address >= task->value;
    case EVENT_WAIT:
        return !first_before(task->context, task->source, task->source_number);
    default:
        return task->has_returned;
    }
}

static void advance(void) {
    for (struct task **link = &tasks; *link;) {
        struct task *task = *link;
        if (task->kind == COLLECTIVE && has_started(task))
            task->address[1] = 1;
        if (has_started(task) && is_over(task)) {
            *link = task->next;
            free(task);
        } else {
            link = &task->next;
        }
    }
}

static struct task *enqueue(const struct object *context, const struct object *stream,
                            struct task made) {
    struct task **link = &tasks;
    while (*link)
        link = &(*link)->next;
    made.context = context;
    made.stream = plain(stream);
    made.number = ++last_number;
    made.queued_at = clock_milliseconds();
    return *link = memcpy(malloc(sizeof made), &made, sizeof made);
}

uint64_t work_so_far(void) {
    return last_number;
}

bool is_busy(const struct object *context, const struct object *stream, uint64_t number) {
    advance();
    return first_before(context, stream, number);
}

void await_work(const struct object *context, const struct object *stream, uint64_t number) {
    while (is_busy(context, stream, number))
        pause_unlocked();
}

void queue_kernel(const struct object *context, const struct object *stream,
                  const struct object *function, void **arguments) {
    const struct task *first = tasks ? first_before(context, stream, last_number) : NULL;
    if (first && last_number - first->number >= QUEUE_LENGTH)
        await_work(context, stream, first->number);
    if (contains(function->data, "spin")) {
        enqueue(context, stream, (struct task){SPIN, .address = *(uint32_t **)arguments[0]});
    } else if (contains(function->data, "ncclDevKernel")) {
        volatile uint32_t *flags = *(uint32_t **)arguments[0];
        /* A graph may have launched it before. */
        flags[1] = 0;
        flags[0] = 0;
        enqueue(context, stream, (struct task){COLLECTIVE, .address = flags});
        advance();
    } else {
        last_number++;
    }
}

void queue_event_wait(const struct object *context, const struct object *stream,
                      const struct object *event) {
    if (event->recorded && is_busy(context, event->nodes, event->work_number))
        enqueue(
            context, stream,
            (struct task){EVENT_WAIT, .source = event->nodes, .source_number = event->work_number});
}

API(cuStreamWaitValue32_v2,
    (struct object * stream, uint32_t *address, uint32_t value, unsigned flags),
    (stream, address, value, flags)) {
    struct object *context;
    TRY(context_of_stream(stream, &context));
    enqueue(context, stream,
            (struct task){VALUE, .address = address, .value = value, .comparison = flags});
    return 0;
}

static void *run_host_function(void *queued) {
    struct task *task = queued;
    if (enter_unasked())
        return NULL;
    await_work(task->context, task->stream, task->number - 1);
    leave(NULL, 0);
    task->function(task->data);
    if (enter_unasked())
        return NULL;
    task->has_returned = true;
    leave(NULL, 0);
    return NULL;
}

API(cuLaunchHostFunc, (struct object * stream, void (*function)(void *), void *data),
    (stream, function, data)) {
    struct object *context;
    pthread_t thread;
    TRY(context_of_stream(stream, &context));
    if (plain(stream) && stream->capture)
        return 0;
    pthread_create(
        &thread, NULL, run_host_function,
        enqueue(context, stream, (struct task){HOST_FUNCTION, .function = function, .data = data}));
    return pthread_detach(thread);
}

/* It breaks a capture, and blocks along with a launch that finds the queue full. */
API(cuStreamQuery, (struct object * stream), (stream)) {
    struct object *context;
    TRY(context_of_stream(stream, &context));
    TRY(check_no_capture());
    for (uint64_t end = clock_milliseconds() + (uint64_t)setting("SIM_QUERY_DELAY");
         clock_milliseconds() < end;)
        pause_unlocked();
    const struct task *first =
        is_busy(context, stream, last_number) ? first_before(context, stream, last_number) : NULL;
    if (first && !setting("SIM_QUERY_BLOCKS") && last_number - first->number < QUEUE_LENGTH)
        return CODE_NOT_READY;
    return wait_for(context, stream);
}

API(cuLaunchHostFunc_v2,
    (struct object * stream, void (*function)(void *), void *data, unsigned mode),
    (stream, function, data, mode)) {
    return do_cuLaunchHostFunc(stream, function, data);
}
