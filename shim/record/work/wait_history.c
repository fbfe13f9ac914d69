#include "record/work/wait_history.h"

#include "base/backoff.h"
#include "base/lock.h"

/* Many waits can end at once, so each change is made in place, under the lock. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct history {
    uint64_t key;           /* a call site, or a cause */
    struct backoff backoff; /* of a site's waits that were logged to the file */
    uint64_t longest;       /* of a cause's waits, since GPUSHIM_HANG first printed one */
    bool is_being_shown;
} histories[4096];

static struct history *place_of(uint64_t key) {
    return &histories[hash_word(1, key) % COUNT_OF(histories)];
}

static struct history *claim(uint64_t key) {
    struct history *history = place_of(key);
    if (history->key != key)
        *history = (struct history){.key = key};
    return history;
}

static struct history copy_of(uint64_t key) {
    lock_take(&lock, LOCK_LEAF);
    struct history history = *place_of(key);
    lock_release(&lock, LOCK_LEAF);
    return history.key == key ? history : (struct history){0};
}

uint64_t wait_history_print_after(uint64_t cause, uint64_t waited) {
    struct history history = copy_of(cause);
    return history.is_being_shown ? 2 * waited + 1 : 2 * history.longest;
}

void wait_history_note_printed(uint64_t cause) {
    lock_take(&lock, LOCK_LEAF);
    claim(cause)->is_being_shown = true;
    lock_release(&lock, LOCK_LEAF);
}

void wait_history_note_end(uint64_t cause, uint64_t milliseconds, bool was_printed) {
    struct history *history = place_of(cause);
    lock_take(&lock, LOCK_LEAF);
    if (history->key == cause) {
        history->longest = MAX(history->longest, milliseconds);
        history->is_being_shown &= !was_printed;
    }
    lock_release(&lock, LOCK_LEAF);
}

uint64_t wait_history_log_after(uint32_t site) {
    return copy_of(site).backoff.threshold;
}

void wait_history_note_logged_needlessly(uint32_t site, uint64_t milliseconds) {
    lock_take(&lock, LOCK_LEAF);
    backoff_note(&claim(site)->backoff, milliseconds);
    lock_release(&lock, LOCK_LEAF);
}
