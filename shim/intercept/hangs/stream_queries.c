#include "intercept/hangs/stream_queries.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "engine/guard.h"
#include "record/resources/contexts.h"
#include "record/resources/handles.h"
#include "record/resources/queues.h"
#include "record/work/captures.h"
#include "report/output/settings.h"
#include "system/driver/driver.h"
#include "system/os/own_thread.h"

enum {
    PATIENCE_MILLISECONDS = 200,
    MOST_EVENTS = 2048,
    MOST_STREAMS = 1024,
    TRIES = 20,
};

static atomic_int excluding_calls;
/* While queries are under way: the time at which they give up. Else 0. */
static _Atomic uint64_t deadline;
static atomic_bool is_asking;

/* The asking thread's own, while there is one. */
static struct questions {
    size_t event_count, stream_count, busy_count;
    word events[MOST_EVENTS];
    struct queue_name streams[MOST_STREAMS];
    word busy[MOST_STREAMS]; /* streams on which a launch is blocked, as a query would be */
} questions;

/* The bare system call is not a cancellation point. */
static void nap(void) {
    int saved_errno = errno;
    syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = 500L * 1000}, NULL);
    errno = saved_errno;
}

static bool is_in_time(void) {
    uint64_t end = deadline;
    return end && clock_milliseconds() < end;
}

bool queries_exclude(void) {
    if (!watches_for_hangs())
        return false;
    excluding_calls++;
    while (UNLIKELY(is_in_time()))
        nap();
    return true;
}

void queries_allow(void) {
    excluding_calls--;
}

static bool take_turn(void) {
    for (int tries = 0; tries < TRIES; tries++, nap()) {
        deadline = clock_milliseconds() + PATIENCE_MILLISECONDS;
        if (!excluding_calls && !captures_active)
            return true;
        deadline = 0;
    }
    return false;
}

static void list_event(const struct handle *handle, void *unused) {
    uint64_t mark = handle->kind == HANDLE_EVENT ? queues_event_mark(handle->value) : 0;
    if (mark && queues_of_mark(mark)->proved < queues_epoch_of_mark(mark) &&
        questions.event_count < MOST_EVENTS)
        questions.events[questions.event_count++] = handle->value;
}

/* The legacy stream waits for the others, so any blocked launch rules it out too. Another thread's
 * per-thread stream has no name here. */
static bool can_ask(struct queue_name name) {
    struct handle handle;
    for (size_t i = 0; i < questions.busy_count; i++)
        if (!name.stream || questions.busy[i] == name.stream)
            return false;
    return name.stream ? handles_find(HANDLE_STREAM, name.stream, NULL, &handle)
                       : contexts_living_number(name.context) != 0;
}

static bool list_questions(void) {
    struct guard guard;
    if (!guard_enter(&guard))
        return false;
    handles_visit(list_event, NULL);
    for (size_t id = 1; id < queues_count() && questions.stream_count < MOST_STREAMS; id++) {
        struct queue_name name = queue_name(queues_at(id));
        if (can_ask(name))
            questions.streams[questions.stream_count++] = name;
    }
    guard_leave(&guard);
    return true;
}

static int ask_event(word event) {
    uint64_t mark = queues_event_mark(event);
    int code = DRIVER_ASK(cuEventQuery, (CUevent)event);
    if (!code)
        queues_prove_mark(mark);
    else if (code == CUDA_ERROR_NOT_READY && mark && mark == queues_event_mark(event))
        queue_note_unfinished(queues_of_mark(mark), queues_epoch_of_mark(mark));
    return code;
}

/* By name, since its queue may have passed to another stream since it was listed. */
static int ask_stream(struct queue_name name) {
    uint64_t epoch = queues_next_epoch();
    int code = name.stream ? 0 : DRIVER_ASK(cuCtxSetCurrent, (CUcontext)name.context);
    code = code ? code : DRIVER_ASK(cuStreamQuery, (CUstream)name.stream);
    struct queue *queue = code ? NULL : queues_find(name);
    if (queue)
        queue_prove(queue, epoch);
    if (!name.stream)
        (void)DRIVER_ASK(cuCtxSetCurrent, NULL);
    return code;
}

static bool goes_on_after(int code) {
    return !code_is_sticky(code) && code != CUDA_ERROR_DEINITIALIZED && is_in_time();
}

/* Events come first, since a query of one never blocks. */
static void ask_all(void) {
    bool goes_on = take_turn() && list_questions();
    for (size_t i = 0; goes_on && i < questions.event_count; i++)
        goes_on = goes_on_after(ask_event(questions.events[i]));
    for (size_t i = 0; goes_on && i < questions.stream_count; i++)
        goes_on = goes_on_after(ask_stream(questions.streams[i]));
    deadline = 0;
    is_asking = false;
}

void queries_ask(const struct blocked_call *blocked, int count) {
    queues_forget_unfinished();
    /* While it makes a core dump, the driver calls unfinished work finished. */
    if (settings()->exact || count > MOST_STREAMS || atomic_exchange(&is_asking, true))
        return;
    questions.event_count = questions.stream_count = questions.busy_count = 0;
    for (int i = 0; i < count; i++)
        if (!api_is(blocked[i].api, CALL_WAITS))
            questions.busy[questions.busy_count++] = blocked[i].stream;
    if (own_thread_start(ask_all)) {
        is_asking = false;
        return;
    }
    for (uint64_t end = clock_milliseconds() + 2 * (uint64_t)PATIENCE_MILLISECONDS;
         is_asking && clock_milliseconds() < end;)
        nap();
}
