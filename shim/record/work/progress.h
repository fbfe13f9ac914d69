/* Which CUDA call each thread is in, for the watcher that looks for hangs.
 *
 * A thread only counts its calls and points at a struct on its own stack, with no lock and no
 * fence. When the watcher sees one count twice, it flags the thread; a flagged thread takes its
 * lock on the way out of the call. From the watcher's next round on, by when the thread can no
 * longer miss the flag, holding that lock keeps the thread's native and Python stacks still. */
#pragma once

#include <pthread.h>

#include "record/places/python_places.h"
#include "record/places/sites.h"
#include "system/stacks/registers.h"

/* If a round of the watcher is later than this, the process is assumed to have been stopped, as by
 * Ctrl-Z. */
#define STOPPED_AFTER_MILLISECONDS 1000

/* A call that is under way. */
struct pending_call {
    uint16_t api, runtime_api;
    word stream;
    word subject; /* its event, function, graph, context or module; 0 if it takes none */
    word context; /* the current one */
    struct python_thread python;
    /* Either the site is known already, or the registers are saved. */
    bool has_site;
    bool is_in_loop; /* a query inside a polling loop; only the loop counts as a call */
    uint32_t site;
    struct registers registers;
    struct _pthread_cleanup_buffer on_jump;
};

/* What the log has recorded about a thread's call. Only wait_log.c reads it. */
struct logged_wait {
    bool is_open;     /* the log says that the thread is blocked */
    bool is_reported; /* at once, for GPUSHIM_HANG */
    bool is_idle;     /* the whole process is, and no call is blocked */
    int thread;
    unsigned destinations;
    uint32_t site;
    uint64_t cause, began;
    unsigned aborts_before; /* of communicators */
    uint64_t last_in_file;  /* a hash of the finding; it outlasts the call */
};

struct thread_progress {
    _Alignas(64) _Atomic uint64_t count; /* odd while in a call */
    _Atomic(const struct pending_call *) call;
    atomic_bool is_flagged;

    pthread_mutex_t lock;
    int thread;
    struct logged_wait logged;
    struct pending_call library_call; /* a thunk has no frame to keep one in, nor has a loop */

    /* A loop of queries that answer "not ready" counts as one call, until other work ends it. */
    atomic_bool is_polling;
    atomic_bool polls_for_library; /* as PyTorch's watchdog always does, which is not a stall */
    _Atomic uint64_t last_poll;    /* by clock_milliseconds */
    _Atomic uint32_t loop_site;
    uint64_t site_noted_at, site_interval; /* in milliseconds: when loop_site is next refreshed */
    /* The query that the loop is in now, or NULL. See progress_leave_loop_for_query. */
    _Atomic(const struct pending_call *) query;

    /* The watcher's own. */
    uint64_t seen_count, seen_since, next_note;
    uint64_t moved_at; /* when its count was last seen to change */
    uint64_t waited;   /* in its call, as of this round; 0 if its stack may not be read */
    _Atomic uint64_t last_waited; /* `waited`, kept after the call has ended */
    uint64_t
        explain_again_after; /* milliseconds of waiting, if it has yet to be printed or logged */
    bool was_flagged, was_held, was_reported;

    atomic_bool is_owned;
    /* The thread has ended with a wait still open in the log. The record stays owned until the
     * watcher has closed that wait. */
    atomic_bool is_orphaned;
    /* The value that `count` was given when the thread ended. That change is not GPU work. */
    _Atomic uint64_t released_count;
    struct thread_progress *next;
};

extern THREAD_LOCAL struct thread_progress *own_progress HIDDEN;

/* Inside the guard: sets own_progress, unless there is no memory. */
void progress_register(void);

/* Returns `began`, moved later so that the wait leaves out time in which the process was stopped,
 * or in which the loop no longer polled. */
uint64_t progress_counted_since(const struct thread_progress *progress, uint64_t began);

/* Marks the thread's logged wait as closed, and returns a copy from which to log its end. */
struct logged_wait progress_close_wait(struct thread_progress *progress);

/* For the watcher: if a loop has stopped because its query has not returned, makes that query the
 * thread's call. */
void progress_leave_loop_for_query(struct thread_progress *progress);

/* For the watcher: lets another thread reuse an orphaned record, once its wait has been closed. */
void progress_release_orphan(struct thread_progress *progress);

/* Every record that there has been; some have no owner now. */
struct thread_progress *progress_all(void);

/* In a forked child. */
void progress_forget_other_threads(void);

/* A blocked call, as the watcher has copied it. */
struct blocked_call {
    struct origin origin;
    uint16_t api;
    word stream; /* as queues_stream gives it on that thread */
    word subject, context;
    uint64_t milliseconds;
    bool is_polling;
};

/* After this many milliseconds a blocked call, or a pause, is logged in case it never ends. */
uint64_t progress_held_after(void);
void progress_hold_sooner(uint64_t milliseconds);

/* For the watcher, inside the guard. False if the thread has left the call that it was flagged in.
 */
bool progress_copy_call(struct thread_progress *progress, struct blocked_call *blocked);

/* A blocked call, among all that the process has now. */
struct hang {
    const struct blocked_call *call, *all;
    int count;
    uint64_t moved_at; /* see threads_snapshot */
};
