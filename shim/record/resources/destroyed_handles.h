/* The most recently destroyed handles. Every call that takes a handle looks here first, so that
 * look is a few loads from one cache line. */
#pragma once

#include <stdatomic.h>

#include "record/resources/handle.h"

#define DESTROYED_ROW_BITS 10
#define DESTROYED_PER_ROW 4

struct destroyed_handle {
    struct handle handle;
    struct destruction destruction;
};

extern _Atomic uint64_t destroyed_keys[1 << DESTROYED_ROW_BITS][DESTROYED_PER_ROW] HIDDEN;

/* Most programs never destroy a function or a stream, and skip the table. */
extern atomic_bool destroyed_kinds[HANDLE_KIND_LIMIT] HIDDEN;

static inline uint64_t destroyed_key(enum handle_kind kind, word value) {
    return value ^ (uint64_t)kind << 56;
}

static inline size_t destroyed_row(uint64_t key) {
    return key * 0x9e3779b97f4a7c15U >> (64 - DESTROYED_ROW_BITS);
}

static inline bool destroyed_holds(enum handle_kind kind, word value) {
    if (value <= PER_THREAD_STREAM ||
        !atomic_load_explicit(&destroyed_kinds[kind], memory_order_relaxed))
        return false;
    uint64_t key = destroyed_key(kind, value);
    _Atomic uint64_t *row = destroyed_keys[destroyed_row(key)];
    return atomic_load_explicit(&row[0], memory_order_relaxed) == key ||
           atomic_load_explicit(&row[1], memory_order_relaxed) == key ||
           atomic_load_explicit(&row[2], memory_order_relaxed) == key ||
           atomic_load_explicit(&row[3], memory_order_relaxed) == key;
}

/* Takes over a function's name. */
void destroyed_add(const struct handle *handle, const struct destruction *destruction);

/* The driver has handed this address out again. Takes no lock. */
static inline void destroyed_forget(enum handle_kind kind, word value) {
    uint64_t key = destroyed_key(kind, value);
    _Atomic uint64_t *row = destroyed_keys[destroyed_row(key)];
    for (int i = 0; i < DESTROYED_PER_ROW; i++) {
        uint64_t expected = key;
        if (UNLIKELY(atomic_load_explicit(&row[i], memory_order_relaxed) == key))
            atomic_compare_exchange_strong(&row[i], &expected, 0);
    }
}

/* A function's name is copied into `arena`, or left out if that is NULL. */
bool destroyed_find(enum handle_kind kind, word value, struct arena *arena,
                    struct destroyed_handle *destroyed);

/* Handles of this kind can now be created without gpushim seeing it, so one that is listed here may
 * be alive again. */
void destroyed_distrust(enum handle_kind kind);
void destroyed_distrust_all(void);
static inline void destroyed_distrust_functions(void) {
    destroyed_distrust(HANDLE_FUNCTION);
}
bool destroyed_is_distrusted(enum handle_kind kind);
