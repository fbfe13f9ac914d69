/* A map of fixed size from a 64-bit hash to a number, that takes no lock. When a hash's few places
 * are full, the smallest number is evicted, which among a ring's ids is the oldest. */
#pragma once

#include <stdatomic.h>

#include "base/base.h"

#define CACHE_PROBES 8

/* `size` is a power of two. Each slot has the top of a hash above its number. */
struct cache {
    _Atomic uint64_t *slots;
    size_t size;
};

#define CACHE_OF(slots) ((struct cache){(slots), COUNT_OF(slots)})

/* 0 if the hash is not there. What was stored before its cache_set can be read. */
static inline uint32_t cache_find(struct cache cache, uint64_t hash) {
    for (size_t i = 0; i < CACHE_PROBES; i++) {
        uint64_t slot =
            atomic_load_explicit(&cache.slots[(hash + i) & (cache.size - 1)], memory_order_acquire);
        if (!slot || slot >> 32 == hash >> 32)
            return (uint32_t)slot;
    }
    return 0;
}

static inline void cache_set(struct cache cache, uint64_t hash, uint32_t number) {
    _Atomic uint64_t *chosen = NULL;
    for (size_t i = 0; i < CACHE_PROBES; i++) {
        _Atomic uint64_t *slot = &cache.slots[(hash + i) & (cache.size - 1)];
        bool fits = !*slot || *slot >> 32 == hash >> 32;
        chosen = fits || !chosen || (uint32_t)*slot < (uint32_t)*chosen ? slot : chosen;
        if (fits)
            break;
    }
    atomic_store_explicit(chosen, hash >> 32 << 32 | number, memory_order_release);
}
