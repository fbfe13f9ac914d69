#include "record/work/communicators.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/lock.h"
#include "base/readable.h"
#include "base/relaxed.h"

atomic_uint communicators_aborted;
atomic_int communicators_last_caller;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct communicator **communicators;
static atomic_int used;

void communicators_lock(void) {
    lock_take(&lock, LOCK_COMMUNICATORS);
}

bool communicators_lock_briefly(void) {
    return lock_take_briefly(&lock, LOCK_COMMUNICATORS);
}

void communicators_unlock(void) {
    lock_release(&lock, LOCK_COMMUNICATORS);
}

struct communicator *communicators_add(uint64_t id, const word *handle_place,
                                       struct origin created) {
    int index = 0;
    while (index < used && communicators[index])
        index++;
    struct communicator **all =
        index < used ? communicators : array_grown(communicators, (size_t)used, sizeof(void *));
    communicators = all ? all : communicators;
    struct communicator *added = all ? calloc(1, sizeof *added) : NULL;
    if (!added)
        return NULL;
    /* One that never got a handle must not take this one's. */
    for (int i = 0; i < used; i++)
        if (communicators[i] && communicators[i]->handle_place == handle_place)
            communicators[i]->handle_place = NULL;
    added->id = id;
    added->member = -1;
    added->handle_place = handle_place;
    added->created = created;
    added->changed_at = clock_milliseconds();
    used = MAX(used, index + 1);
    return communicators[index] = added;
}

struct communicator *communicators_find(word handle) {
    word written;
    for (int i = 0; handle && i < used; i++)
        if (communicators[i] && communicators[i]->handle == handle)
            return communicators[i];
    for (int i = 0; handle && i < used; i++) {
        struct communicator *late = communicators[i];
        if (late && late->handle_place &&
            readable_copy_racing(&written, late->handle_place, sizeof written) &&
            written == handle) {
            late->handle = handle;
            late->handle_place = NULL;
            return late;
        }
    }
    return NULL;
}

void communicators_remove(struct communicator *communicator) {
    for (int i = 0; i < used; i++)
        if (communicators[i] == communicator)
            communicators[i] = NULL;
    free(communicator->peers);
    free(communicator);
}

struct communicator *communicators_at(int index) {
    return communicators[index];
}

int communicators_used(void) {
    return used;
}

void communicators_forget(void) {
    used = 0;
}

static char uncounted[64];
static atomic_bool has_uncounted;

const char *communicators_uncounted(void) {
    return has_uncounted ? uncounted : NULL;
}

/* These give no status, so the tables leave them out. */
static bool only_informs(const char *function) {
    return starts_with(function, "ncclGet") || starts_with(function, "ncclParam") ||
           contains(function, "Debug") || contains(function, "Dump");
}

void communicators_note_uncounted(const char *function) {
    static atomic_bool is_claimed;
    if (only_informs(function) || atomic_exchange(&is_claimed, true))
        return;
    memcpy(uncounted, function, strnlen(function, sizeof uncounted - 1));
    has_uncounted = true;
}

static void note_change(struct communicator *communicator, struct nccl_call call) {
    communicator->last = call;
    communicator->changes++;
    communicator->changed_at = clock_milliseconds();
    communicator->logged_to = 0;
    communicator->looked_after = 0;
    SET_RELAXED(communicators_last_caller, call.origin.thread);
}

void communicator_add_collective(struct communicator *communicator, struct nccl_call call) {
    communicator->recent[communicator->started++ % RECENT_COLLECTIVES] = call;
    note_change(communicator, call);
}

void communicator_add_transfer(struct communicator *communicator, struct nccl_call call,
                               bool is_send) {
    if (call.root < 0 || call.root >= communicator->size)
        return;
    if (!communicator->peers)
        communicator->peers = calloc((size_t)communicator->size, sizeof *communicator->peers);
    /* With a call missing from its counts, this rank would be blamed. */
    if (!communicator->peers) {
        communicator->size = 0;
        return;
    }
    struct peer_calls *peer = &communicator->peers[call.root];
    *(is_send ? &peer->last_send : &peer->last_receive) = call;
    ++*(is_send ? &peer->sends : &peer->receives);
    note_change(communicator, call);
}
