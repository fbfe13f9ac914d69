#include "record/work/progress.h"

#include "api/call.h"
#include "base/clock.h"
#include "base/lock.h"
#include "record/places/thread.h"
#include "system/stacks/unwind.h"

THREAD_LOCAL struct thread_progress *own_progress;

static _Atomic(struct thread_progress *) records;
static pthread_key_t owner_key;
static bool has_owner_key;
static _Atomic uint64_t held_after = 5000;

/* A polling loop that is open in the log stays counted, so that the watcher closes it after the
 * usual delay. Until then, a failure of the process is still explained by that wait. */
static void release_unless_logged(struct thread_progress *progress) {
    lock_take(&progress->lock, LOCK_THREAD_PROGRESS);
    bool is_orphaned = progress->logged.is_open;
    progress->is_orphaned = is_orphaned;
    if (!is_orphaned) {
        progress->logged = (struct logged_wait){0};
        progress->is_polling = false;
    }
    progress->query = NULL;
    if (!progress->is_polling && progress->count & 1) {
        progress->released_count = progress->count + 1;
        progress->count++;
    }
    lock_release(&progress->lock, LOCK_THREAD_PROGRESS);
    if (!is_orphaned)
        progress->is_owned = false;
}

static void release(void *owned) {
    own_progress = NULL;
    release_unless_logged(owned);
}

void progress_release_orphan(struct thread_progress *progress) {
    if (progress->is_orphaned)
        release_unless_logged(progress);
}

static void create_owner_key(void) {
    has_owner_key = !pthread_key_create(&owner_key, release);
}

static struct thread_progress *new_record(void) {
    struct thread_progress *progress =
        aligned_alloc(_Alignof(struct thread_progress), sizeof *progress);
    if (!progress)
        return NULL;
    *progress = (struct thread_progress){.is_owned = true, .next = records};
    while (!atomic_compare_exchange_weak(&records, &progress->next, progress))
        continue;
    return progress;
}

void progress_register(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_owner_key);
    if (!has_owner_key)
        return;
    struct thread_progress *progress = records;
    while (progress && atomic_exchange(&progress->is_owned, true))
        progress = progress->next;
    if (!progress && !(progress = new_record()))
        return;
    progress->thread = this_thread_id();
    if (pthread_setspecific(owner_key, progress))
        progress->is_owned = false;
    else
        own_progress = progress;
}

uint64_t progress_counted_since(const struct thread_progress *progress, uint64_t began) {
    uint64_t now = clock_milliseconds();
    return now - MIN(now - began, progress->last_waited + STOPPED_AFTER_MILLISECONDS);
}

struct logged_wait progress_close_wait(struct thread_progress *progress) {
    lock_take(&progress->lock, LOCK_THREAD_PROGRESS);
    struct logged_wait logged = progress->logged;
    progress->logged.is_open = false;
    lock_release(&progress->lock, LOCK_THREAD_PROGRESS);
    logged.began = progress_counted_since(progress, logged.began);
    return logged;
}

void progress_leave_loop_for_query(struct thread_progress *progress) {
    lock_take(&progress->lock, LOCK_THREAD_PROGRESS);
    const struct pending_call *query =
        progress->count == progress->seen_count ? atomic_exchange(&progress->query, NULL) : NULL;
    if (query) {
        progress->call = query;
        progress->is_polling = false;
    }
    lock_release(&progress->lock, LOCK_THREAD_PROGRESS);
}

uint64_t progress_held_after(void) {
    return held_after;
}

void progress_hold_sooner(uint64_t milliseconds) {
    held_after = MIN(held_after, milliseconds);
}

struct thread_progress *progress_all(void) {
    return records;
}

/* Their locks may be held forever, so the records are left behind. */
void progress_forget_other_threads(void) {
    records = own_progress;
    if (own_progress)
        *own_progress = (struct thread_progress){.thread = this_thread_id(), .is_owned = true};
}

static uint32_t site_of(const struct pending_call *call) {
    uintptr_t addresses[SITE_DEPTH];
    if (call->has_site)
        return call->site;
    int depth = unwind_saved(&call->registers, addresses, SITE_DEPTH);
    return sites_with_python(sites_intern(addresses, depth), python_place_of(call->python));
}

bool progress_copy_call(struct thread_progress *progress, struct blocked_call *blocked) {
    lock_take(&progress->lock, LOCK_THREAD_PROGRESS);
    bool is_there = progress->was_flagged && progress->count == progress->seen_count;
    if (is_there) {
        const struct pending_call *call = progress->call;
        uint32_t site = progress->is_polling ? atomic_load(&progress->loop_site) : site_of(call);
        *blocked = (struct blocked_call){
            {site, call->runtime_api ? call->runtime_api : call->api, progress->thread},
            call->api,
            call->stream == PER_THREAD_STREAM ? ~(word)progress->thread
            : call->stream == 1               ? 0
                                              : call->stream,
            call->subject,
            .context = call->context,
            .is_polling = progress->is_polling};
    }
    lock_release(&progress->lock, LOCK_THREAD_PROGRESS);
    return is_there;
}
