#include "state/graveyard.h"

#include <pthread.h>
#include <stdlib.h>

_Alignas(64) _Atomic uint64_t graveyard_keys[1 << GRAVEYARD_ROW_BITS][GRAVES_PER_ROW];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct grave graves[1 << GRAVEYARD_ROW_BITS][GRAVES_PER_ROW];
static atomic_uint doubted_kinds;

/* An empty place, else that of the oldest death. */
static int place_in_row(size_t row) {
    int oldest = 0;
    for (int i = 0; i < GRAVES_PER_ROW; i++) {
        if (!graveyard_keys[row][i])
            return i;
        if (graves[row][i].death.began < graves[row][oldest].death.began)
            oldest = i;
    }
    return oldest;
}

void graveyard_bury(const struct handle *handle, const struct death *death) {
    uint64_t key = graveyard_key(handle->kind, handle->value);
    size_t row = graveyard_row(key);
    pthread_mutex_lock(&lock);
    int place = place_in_row(row);
    struct grave *grave = &graves[row][place];
    if (grave->handle.kind == HANDLE_FUNCTION)
        free(grave->handle.name);
    *grave = (struct grave){*handle, *death};
    atomic_store_explicit(&graveyard_keys[row][place], key, memory_order_relaxed);
    pthread_mutex_unlock(&lock);
}

bool graveyard_find(enum handle_kind kind, word value, struct arena *arena, struct grave *grave) {
    uint64_t key = graveyard_key(kind, value);
    size_t row = graveyard_row(key);
    *grave = (struct grave){0};
    if (!graveyard_holds(kind, value))
        return false;
    pthread_mutex_lock(&lock);
    for (int i = 0; i < GRAVES_PER_ROW; i++)
        if (graveyard_keys[row][i] == key)
            *grave = graves[row][i];
    if (kind == HANDLE_FUNCTION)
        grave->handle.name = arena ? (char *)copy_string(arena, grave->handle.name) : NULL;
    pthread_mutex_unlock(&lock);
    return grave->handle.kind != 0;
}

void graveyard_doubt(enum handle_kind kind) {
    doubted_kinds |= 1U << kind;
}

void graveyard_doubt_all(void) {
    doubted_kinds = ~0U;
}

bool graveyard_is_doubted(enum handle_kind kind) {
    return doubted_kinds & 1U << kind;
}
