#include "record/resources/tensors.h"

#include <stdlib.h>

#include "base/lock.h"
#include "base/per_thread.h"

enum {
    FEWEST_SLOTS = 1024,
    MOST_SLOTS = 2 * 1024 * 1024,
    EVICTION_CHOICES = 8,
    FREED_KEPT = 16 * 1024,
    FREED_KEPT_FOR_GRAPHS = 4 * 1024,
};

HOT_DATA atomic_bool tensors_are_watched;
HOT_DATA _Atomic uint64_t tensors_clock;

/* Open addressing, with linear probing. */
HOT_DATA static struct {
    pthread_mutex_t lock;
    struct tensor *slots;
    size_t capacity, count;
    uint64_t last_graph_at;
    size_t freed_count, freed_for_graphs_count;
} table = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* A copy for tensors_expect, which takes no lock. It is only prefetched, so it may be stale. */
HOT_DATA static _Atomic word hinted_slots, hinted_capacity;

/* A graph is replayed for days, so its tensors must not be pushed out by each step's. */
static struct tensor_life freed[FREED_KEPT], freed_for_graphs[FREED_KEPT_FOR_GRAPHS];

static THREAD_LOCAL bool holds_lock;

/* False in a signal handler that has interrupted the holder, as one that calls exit() may. */
static inline bool lock_table(void) {
    if (UNLIKELY(holds_lock))
        return false;
    holds_lock = true;
    lock_take(&table.lock, LOCK_LEAF);
    return true;
}

static inline void unlock_table(void) {
    lock_release(&table.lock, LOCK_LEAF);
    holds_lock = false;
}

static inline size_t home_among(size_t capacity, word address) {
    return (address * 0x9e3779b97f4a7c15U >> 40) & (capacity - 1);
}

static inline size_t home_of(word address) {
    return home_among(table.capacity, address);
}

static inline size_t after(size_t at) {
    return (at + 1) & (table.capacity - 1);
}

/* Its slot, or the empty one where it belongs. */
static inline size_t slot_of(word address) {
    size_t at = home_of(address);
    while (table.slots[at].address && table.slots[at].address != address)
        at = after(at);
    return at;
}

/* Moves back each later entry that could no longer be reached across the hole. */
static inline void remove_at(size_t hole) {
    size_t mask = table.capacity - 1;
    for (size_t at = after(hole); table.slots[at].address; at = after(at)) {
        if (((at - home_of(table.slots[at].address)) & mask) >= ((at - hole) & mask)) {
            table.slots[hole] = table.slots[at];
            hole = at;
        }
    }
    table.slots[hole].address = 0;
    table.count--;
}

static bool grow(void) {
    struct tensor *old = table.slots;
    size_t old_capacity = table.capacity;
    size_t capacity = MAX(2 * old_capacity, (size_t)FEWEST_SLOTS);
    struct tensor *slots = capacity <= MOST_SLOTS ? calloc(capacity, sizeof *slots) : NULL;
    if (!slots)
        return false;
    table.slots = slots;
    table.capacity = capacity;
    SET_RELAXED(hinted_slots, (word)slots);
    SET_RELAXED(hinted_capacity, capacity);
    for (size_t i = 0; i < old_capacity; i++)
        if (old[i].address)
            slots[slot_of(old[i].address)] = old[i];
    free(old);
    return true;
}

static void evict_a_small_one(word near) {
    size_t smallest = SIZE_MAX;
    for (size_t at = home_of(near), seen = 0; seen < EVICTION_CHOICES; at = after(at)) {
        if (table.slots[at].address &&
            (!seen++ || table.slots[at].units < table.slots[smallest].units))
            smallest = at;
    }
    remove_at(smallest);
}

static inline uint64_t tick(void) {
    uint64_t now = RELAXED(tensors_clock) + 1;
    SET_RELAXED(tensors_clock, now);
    return now;
}

HOT void tensors_expect(word address) {
    word home =
        RELAXED(hinted_slots) + home_among(RELAXED(hinted_capacity), address) * sizeof *table.slots;
    __builtin_prefetch((const void *)home, 1);
    __builtin_prefetch((const void *)(home + 64), 1);
}

HOT bool tensors_add(struct tensor tensor, bool is_guarded) {
    if (!lock_table())
        return true;
    bool is_full = table.count >= table.capacity / 8 * 5;
    if (UNLIKELY(is_full) && is_guarded && !grow() && table.capacity)
        evict_a_small_one(tensor.address);
    bool adds = table.capacity && (is_guarded || !is_full);
    if (LIKELY(adds)) {
        struct tensor *slot = &table.slots[slot_of(tensor.address)];
        table.count += !slot->address;
        tensor.made_at = tick();
        *slot = tensor;
    }
    unlock_table();
    return adds;
}

HOT bool tensors_free(word address, uint8_t flags, uint32_t place, bool is_guarded) {
    if (!lock_table())
        return true;
    struct tensor *tensor = table.capacity ? &table.slots[slot_of(address)] : NULL;
    bool is_known = tensor && tensor->address;
    bool may_be_in_graph =
        is_known && tensor->made_at <= table.last_graph_at && !(tensor->flags & TENSOR_IN_CAPTURE);
    if (LIKELY(is_known && (is_guarded || !may_be_in_graph))) {
        struct tensor_life *life =
            may_be_in_graph
                ? &freed_for_graphs[table.freed_for_graphs_count++ % FREED_KEPT_FOR_GRAPHS]
                : &freed[table.freed_count++ % FREED_KEPT];
        *life = (struct tensor_life){*tensor, tick(), place};
        life->tensor.flags |= flags;
        remove_at((size_t)(tensor - table.slots));
        __builtin_prefetch(&freed[(table.freed_count + 1) % FREED_KEPT], 1);
    }
    unlock_table();
    return is_guarded || !may_be_in_graph;
}

uint64_t tensors_note_graph(void) {
    if (!tensors_are_watched)
        return 0;
    if (!lock_table())
        return 0;
    uint64_t now = table.last_graph_at = tensors_clock;
    unlock_table();
    return now;
}

uint32_t tensors_units_at(word address) {
    if (!tensors_are_watched)
        return 0;
    if (!lock_table())
        return 0;
    const struct tensor *tensor = table.capacity ? &table.slots[slot_of(address)] : NULL;
    uint32_t units = tensor && tensor->address ? tensor->units : 0;
    unlock_table();
    return units;
}

struct tensor_life *tensors_copy(size_t *count) {
    *count = 0;
    if (!tensors_are_watched)
        return NULL;
    if (!lock_table())
        return NULL;
    size_t plain = MIN(table.freed_count, (size_t)FREED_KEPT);
    size_t for_graphs = MIN(table.freed_for_graphs_count, (size_t)FREED_KEPT_FOR_GRAPHS);
    size_t total = plain + for_graphs + table.count;
    struct tensor_life *all = total ? malloc(total * sizeof *all) : NULL;
    if (all) {
        memcpy(all, freed, plain * sizeof *all);
        memcpy(all + plain, freed_for_graphs, for_graphs * sizeof *all);
        *count = plain + for_graphs;
        for (size_t i = 0; i < table.capacity; i++)
            if (table.slots[i].address)
                all[(*count)++] = (struct tensor_life){table.slots[i], TENSOR_IS_LIVE, 0};
    }
    unlock_table();
    return all;
}
