/* Tables that never reject a new entry, and take no lock.
 *
 * Ids count up, and an entry lies at its id modulo the capacity, so the oldest is overwritten. A
 * lookup uses only an entry that is fresh, in the newer half, and otherwise adds it again. So what
 * is in use never expires, and nothing is overwritten while someone still reads it. */
#pragma once

#include <stdatomic.h>

#include "base/base.h"

/* Ids leave their top bit to the caller. 0 is none. */
#define RING_ID_MASK 0x7fffffffU

struct ring {
    _Atomic uint32_t next;
};

/* Changes when whatever has cached an entry must look it up again: after each quarter turn of any
 * ring, and whenever else a cache's contents go out of date. */
extern _Atomic uint64_t ring_period HIDDEN;

/* Takes `count` places, and gives the id of the first. `capacity` is a power of two. */
uint32_t ring_take(struct ring *ring, uint32_t count, uint32_t capacity);

static inline uint32_t ring_age(const struct ring *ring, uint32_t id) {
    return id ? (atomic_load_explicit(&ring->next, memory_order_relaxed) - id) & RING_ID_MASK
              : RING_ID_MASK;
}

static inline bool ring_is_fresh(const struct ring *ring, uint32_t id, uint32_t capacity) {
    return ring_age(ring, id) < capacity / 2;
}

static inline bool ring_holds(const struct ring *ring, uint32_t id, uint32_t capacity) {
    return ring_age(ring, id) < capacity - capacity / 16;
}
