#include "intercept/hangs/pending_calls.h"

#include "base/clock.h"
#include "base/relaxed.h"
#include "engine/guard.h"
#include "engine/policy.h"
#include "intercept/hangs/wait_log.h"
#include "intercept/hangs/watcher.h"
#include "record/places/thread.h"
#include "record/recorders/origin.h"
#include "record/resources/bindings.h"

enum {
    BETWEEN_LOOPS_MILLISECONDS = 50,
};

/* glibc's older cleanup handlers, which it also runs when longjmp leaves their frame. Without them,
 * a timeout's signal handler could leave the watcher to unwind a stack that is gone. */
void _pthread_cleanup_push(struct _pthread_cleanup_buffer *buffer, void (*run)(void *), void *data);
void _pthread_cleanup_pop(struct _pthread_cleanup_buffer *buffer, int runs);

static NOINLINE struct thread_progress *register_thread(void) {
    struct guard guard;
    if (!guard_enter(&guard))
        return NULL;
    progress_register();
    watcher_ensure();
    guard_leave(&guard);
    return own_progress;
}

static inline void count_on(struct thread_progress *progress) {
    atomic_store_explicit(&progress->count, RELAXED(progress->count) + 1, memory_order_release);
}

static NOINLINE void leave_flagged(struct thread_progress *progress, enum library library,
                                   int code) {
    struct guard guard;
    struct logged_wait logged = progress_close_wait(progress);
    progress->is_flagged = false;
    if (logged.is_open && guard_enter(&guard)) {
        /* A query, too, can be held up, and then says "not ready". */
        if (library == LIBRARY_CUDA && code > 0 && policy_is_answer(progress->call->api, code))
            code = 0;
        hang_ended(&logged, library, code);
        guard_leave(&guard);
    }
}

static inline void leave(enum library library, int code) {
    struct thread_progress *progress = own_progress;
    /* A child that was forked inside the call starts with no pending call. */
    if (UNLIKELY(!progress || !(RELAXED(progress->count) & 1)))
        return;
    count_on(progress);
    atomic_signal_fence(memory_order_seq_cst);
    if (UNLIKELY(RELAXED(progress->is_flagged)))
        leave_flagged(progress, library, code);
}

/* The loop has ended with no answer. That matters only if it has been reported. */
static NOINLINE void stop_polling(struct thread_progress *progress, bool was_answered, int code) {
    leave(LIBRARY_CUDA, was_answered ? code : WAIT_LEFT);
    progress->is_polling = false;
}

/* NULL if the thread is in a call already. A polling loop goes on only if `api` is a query. */
static inline struct thread_progress *idle_progress(int api) {
    struct thread_progress *progress = LIKELY(own_progress) ? own_progress : register_thread();
    if (UNLIKELY(!progress))
        return NULL;
    if (LIKELY(!(RELAXED(progress->count) & 1))) {
        SET_RELAXED(progress->is_polling, false); /* a jump out of a loop may have left it set */
        return progress;
    }
    if (!progress->is_polling || progress->query)
        return NULL;
    if (!api_is(api, CALL_POLLS))
        stop_polling(progress, false, 0);
    return progress;
}

/* Inside the guard. The first query may be at another line than the loop that follows it, so the
 * site is noted again, less often the longer the loop lasts. A CUDA library's query inside the
 * program's loop does not replace the program's site. */
static void note_site(struct thread_progress *progress, uint64_t now, bool is_first) {
    uint32_t site = origin_here(progress->library_call.api).site;
    bool is_for_library = site_is_vendors(site) && !sites_python_place(site);
    if (is_first || !is_for_library) {
        progress->loop_site = site;
        progress->polls_for_library = is_for_library;
    }
    progress->site_noted_at = now;
    progress->site_interval = is_first ? BETWEEN_LOOPS_MILLISECONDS : 2 * progress->site_interval;
}

/* Healthy programs get this answer all the time, so only one in a while is treated as a loop's
 * first.
 */
static NOINLINE void start_polling(const struct pending_call *query) {
    struct thread_progress *progress = own_progress;
    struct guard guard;
    uint64_t now = clock_milliseconds();
    if (!progress || !api_is(query->api, CALL_POLLS) ||
        now - RELAXED(progress->last_poll) < BETWEEN_LOOPS_MILLISECONDS || !guard_enter(&guard))
        return;
    progress->library_call = *query;
    progress->library_call.has_site = true;
    note_site(progress, now, true);
    progress->last_poll = now;
    progress->is_polling = true;
    SET_RELAXED(progress->call, &progress->library_call);
    count_on(progress);
    guard_leave(&guard);
}

static NOINLINE void go_on_polling(const struct pending_call *query, int code) {
    struct thread_progress *progress = own_progress;
    struct guard guard;
    uint64_t now = clock_milliseconds();
    bool has_paused = now - RELAXED(progress->last_poll) > LOOP_ENDS_MILLISECONDS;
    bool is_same = progress->library_call.stream == query->stream &&
                   progress->library_call.subject == query->subject;
    if (!is_same || code != CUDA_ERROR_NOT_READY) {
        if (is_same || has_paused)
            stop_polling(progress, is_same, code);
        return;
    }
    if ((has_paused || now - progress->site_noted_at >= progress->site_interval) &&
        guard_enter(&guard)) {
        note_site(progress, now, has_paused);
        guard_leave(&guard);
    }
    SET_RELAXED(progress->last_poll, now);
}

/* Returns whether the call was a polling loop's query and the watcher has left it so. There is no
 * lock, since a timeout's signal handler may jump out of the loop at any point. */
static inline bool end_query_of_loop(const struct pending_call *call) {
    return UNLIKELY(call->is_in_loop) && atomic_exchange(&own_progress->query, NULL);
}

static void leave_by_jump(void *call) {
    if (!end_query_of_loop(call))
        leave(LIBRARY_CUDA, WAIT_ABANDONED);
}

HOT bool pending_begin_saved(struct pending_call *call, int api, word stream, word subject) {
    struct thread_progress *progress = idle_progress(api);
    if (UNLIKELY(!progress))
        return false;
    call->api = (uint16_t)api;
    call->runtime_api = this_thread.runtime_api;
    call->stream = stream;
    call->subject = subject;
    call->context = binding_context;
    call->python = RELAXED(python_is_connected) ? python_this_thread() : (struct python_thread){0};
    call->has_site = false;
    call->is_in_loop = RELAXED(progress->is_polling);
    _pthread_cleanup_push(&call->on_jump, leave_by_jump, call);
    if (UNLIKELY(call->is_in_loop)) {
        atomic_store_explicit(&progress->query, call, memory_order_release);
        return true;
    }
    SET_RELAXED(progress->call, call);
    count_on(progress);
    return true;
}

HOT void pending_end(struct pending_call *call, int code) {
    bool loop_goes_on = end_query_of_loop(call);
    if (LIKELY(!loop_goes_on))
        leave(LIBRARY_CUDA, code);
    _pthread_cleanup_pop(&call->on_jump, 0);
    if (UNLIKELY(loop_goes_on))
        go_on_polling(call, code);
    else if (UNLIKELY(code == CUDA_ERROR_NOT_READY))
        start_polling(call);
}

void pending_end_loop(void) {
    struct thread_progress *progress = own_progress;
    if (!progress || !progress->is_polling || progress->query)
        return;
    count_on(progress);
    hang_withdraw(progress, WAIT_LEFT);
    progress->is_polling = false;
}

bool pending_begin_library(struct origin origin, word stream) {
    struct thread_progress *progress = idle_progress(origin.api);
    if (!progress)
        return false;
    struct pending_call *call = &progress->library_call;
    call->api = origin.api;
    call->runtime_api = 0;
    call->subject = 0;
    call->stream = stream;
    call->context = binding_context;
    call->has_site = true;
    call->site = origin.site;
    SET_RELAXED(progress->call, call);
    count_on(progress);
    return true;
}

void pending_end_library(int status) {
    leave(LIBRARY_NCCL, status == NCCL_IN_PROGRESS ? 0 : status);
}
