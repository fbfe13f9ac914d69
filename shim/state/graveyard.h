/* The most recent dead handles. Every call that takes a handle looks here first, so that look is a
 * few loads from one cache line. */
#pragma once

#include <stdatomic.h>

#include "state/handles.h"

#define GRAVEYARD_ROW_BITS 10
#define GRAVES_PER_ROW 4

struct grave {
    struct handle handle;
    struct death death;
};

extern _Atomic uint64_t graveyard_keys[1 << GRAVEYARD_ROW_BITS][GRAVES_PER_ROW] HIDDEN;

static inline uint64_t graveyard_key(enum handle_kind kind, word value) {
    return value ^ (uint64_t)kind << 56;
}

static inline size_t graveyard_row(uint64_t key) {
    return key * 0x9e3779b97f4a7c15U >> (64 - GRAVEYARD_ROW_BITS);
}

static inline bool graveyard_holds(enum handle_kind kind, word value) {
    uint64_t key = graveyard_key(kind, value);
    _Atomic uint64_t *row = graveyard_keys[graveyard_row(key)];
    return atomic_load_explicit(&row[0], memory_order_relaxed) == key ||
           atomic_load_explicit(&row[1], memory_order_relaxed) == key ||
           atomic_load_explicit(&row[2], memory_order_relaxed) == key ||
           atomic_load_explicit(&row[3], memory_order_relaxed) == key;
}

/* Takes over a function's name. */
void graveyard_bury(const struct handle *handle, const struct death *death);

/* The driver has handed this address out again. Takes no lock. */
static inline void graveyard_forget(enum handle_kind kind, word value) {
    uint64_t key = graveyard_key(kind, value);
    _Atomic uint64_t *row = graveyard_keys[graveyard_row(key)];
    for (int i = 0; i < GRAVES_PER_ROW; i++) {
        uint64_t expected = key;
        if (UNLIKELY(atomic_load_explicit(&row[i], memory_order_relaxed) == key))
            atomic_compare_exchange_strong(&row[i], &expected, 0);
    }
}

/* A function's name is copied into `arena`, or left out if that is NULL. */
bool graveyard_find(enum handle_kind kind, word value, struct arena *arena, struct grave *grave);

/* Handles of this kind can now be made out of sight, so a grave no longer proves death. */
void graveyard_doubt(enum handle_kind kind);
void graveyard_doubt_all(void);
bool graveyard_is_doubted(enum handle_kind kind);
