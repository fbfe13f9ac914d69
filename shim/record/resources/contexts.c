#include "record/resources/contexts.h"

#include <stdatomic.h>

#include "base/array.h"
#include "base/lock.h"
#include "base/per_thread.h"

enum {
    MOST_CONTEXTS = 256, /* beyond this, only live ones are kept */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct context *contexts;
static int used;
static uint32_t last_number;
static atomic_uint destructions[64]; /* by device */

/* Lets each thread remember its last lookup until a context is added or dies. */
static atomic_uint changes;
static THREAD_LOCAL struct {
    word handle;
    uint32_t number;
    unsigned changes;
} last_lookup;

static struct context *with_number(uint32_t number) {
    for (int i = 0; i < used; i++)
        if (contexts[i].number == number)
            return &contexts[i];
    return NULL;
}

static struct context *latest_with_handle(word handle) {
    struct context *latest = NULL;
    for (int i = 0; i < used; i++)
        if (contexts[i].handle == handle && (!latest || contexts[i].number > latest->number))
            latest = &contexts[i];
    return latest;
}

static struct context *free_slot(void) {
    struct context *oldest_dead = NULL;
    for (int i = 0; used >= MOST_CONTEXTS && i < used; i++)
        if (contexts[i].dead && (!oldest_dead || contexts[i].number < oldest_dead->number))
            oldest_dead = &contexts[i];
    struct context *grown = oldest_dead ? NULL : array_grown(contexts, (size_t)used, sizeof *grown);
    if (!grown)
        return oldest_dead;
    contexts = grown;
    return &contexts[used++];
}

uint32_t contexts_add(word handle, int device, enum context_kind kind, struct origin created) {
    lock_take(&lock, LOCK_LEAF);
    struct context *previous = latest_with_handle(handle);
    struct context *context = previous;
    bool may_be_known = kind == CONTEXT_PRIMARY || kind == CONTEXT_UNOBSERVED;
    if (previous && !previous->dead && may_be_known) {
        if (kind == CONTEXT_PRIMARY)
            previous->kind = kind;
    } else {
        bool reborn = previous && previous->kind == CONTEXT_PRIMARY && may_be_known;
        uint32_t generation = reborn ? previous->generation + 1 : 1;
        if (previous)
            previous->dead = true;
        if ((context = free_slot()))
            *context = (struct context){.number = ++last_number,
                                        .handle = handle,
                                        .device = device,
                                        .kind = reborn ? CONTEXT_PRIMARY : kind,
                                        .generation = generation,
                                        .created = created};
        changes++;
    }
    uint32_t number = context ? context->number : 0;
    lock_release(&lock, LOCK_LEAF);
    return number;
}

void contexts_mark_dead(uint32_t number, struct origin destroyed) {
    lock_take(&lock, LOCK_LEAF);
    struct context *context = with_number(number);
    if (context) {
        context->dead = true;
        context->destroyed = destroyed;
        destructions[context->device & 63]++;
    }
    changes++;
    lock_release(&lock, LOCK_LEAF);
}

uint32_t contexts_living_number(word handle) {
    unsigned now = changes;
    if (last_lookup.handle != handle || last_lookup.changes != now) {
        struct context context;
        bool living = contexts_find_latest(handle, &context) && !context.dead;
        last_lookup.handle = handle;
        last_lookup.number = living ? context.number : 0;
        last_lookup.changes = now;
    }
    return last_lookup.number;
}

uint32_t contexts_living_primary(int device) {
    uint32_t number = 0;
    lock_take(&lock, LOCK_LEAF);
    for (int i = 0; i < used; i++)
        if (contexts[i].kind == CONTEXT_PRIMARY && contexts[i].device == device &&
            !contexts[i].dead)
            number = contexts[i].number;
    lock_release(&lock, LOCK_LEAF);
    return number;
}

static bool copy_and_unlock(const struct context *found, struct context *context) {
    *context = found ? *found : (struct context){0};
    lock_release(&lock, LOCK_LEAF);
    return found != NULL;
}

bool contexts_find(uint32_t number, struct context *context) {
    lock_take(&lock, LOCK_LEAF);
    return copy_and_unlock(with_number(number), context);
}

unsigned contexts_destructions(int device) {
    return destructions[device & 63];
}

int contexts_device(uint32_t number) {
    struct context context;
    return contexts_find(number, &context) ? context.device : -1;
}

bool contexts_find_latest(word handle, struct context *context) {
    lock_take(&lock, LOCK_LEAF);
    return copy_and_unlock(latest_with_handle(handle), context);
}

int contexts_list_living(struct context *living, int capacity) {
    int count = 0;
    lock_take(&lock, LOCK_LEAF);
    for (int i = 0; i < used && count < capacity; i++)
        if (!contexts[i].dead)
            living[count++] = contexts[i];
    lock_release(&lock, LOCK_LEAF);
    return count;
}

static _Atomic uint64_t peers[64];

void contexts_add_peer(int device, int peer) {
    peers[device & 63] |= (uint64_t)1 << (peer & 63);
}

bool contexts_are_peers(int device, int peer) {
    return atomic_load(&peers[device & 63]) >> (peer & 63) & 1;
}
