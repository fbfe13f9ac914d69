/* A hash index of fixed size, from a 64-bit hash to a small id, that takes no lock. It keeps only
 * the top 44 bits of each hash, which makes a false match negligibly rare. */
#pragma once

#include <stdatomic.h>

#include "base/base.h"

#define INDEX_ID_BITS 20

/* `size` is a power of two, and the caller adds well under that many hashes. Ids start at 1. */
struct index {
    _Atomic uint64_t *slots;
    size_t size;
};

#define INDEX_OF(slots) ((struct index){(slots), COUNT_OF(slots)})

/* 0 if the hash is not there. What was stored before its index_set can be read. */
static inline uint32_t index_find(struct index index, uint64_t hash) {
    for (size_t at = hash;; at++) {
        uint64_t slot =
            atomic_load_explicit(&index.slots[at & (index.size - 1)], memory_order_acquire);
        if (!slot || (slot ^ hash) >> INDEX_ID_BITS == 0)
            return slot & ((1U << INDEX_ID_BITS) - 1);
    }
}

static inline void index_set(struct index index, uint64_t hash, uint32_t id) {
    uint64_t wanted = hash >> INDEX_ID_BITS << INDEX_ID_BITS | id;
    for (size_t at = hash;; at++) {
        _Atomic uint64_t *slot = &index.slots[at & (index.size - 1)];
        uint64_t found = 0;
        if (atomic_compare_exchange_strong(slot, &found, wanted))
            return;
        if ((found ^ hash) >> INDEX_ID_BITS == 0) {
            *slot = wanted;
            return;
        }
    }
}

/* Reserves `count` items of a table that only grows. Gives the first, from 1; 0 when it is full. */
static inline uint32_t index_reserve(atomic_uint *taken, unsigned count, size_t capacity) {
    if (atomic_load(taken) + count >= capacity)
        return 0;
    unsigned first = atomic_fetch_add(taken, count) + 1;
    return first + count <= capacity ? first : 0;
}
