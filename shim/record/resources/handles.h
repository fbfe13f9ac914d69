/* Live handles: which context owns each, and where it was made. */
#pragma once

#include <stdatomic.h>

#include "record/resources/handle.h"

/* Counts the handles and blocks that have been recorded. A tick advances it and gives the count. */
uint64_t handles_clock(void);
uint64_t handles_tick(void);

/* Takes over the name, and the image if the handle owns it. */
void handles_add(struct handle handle);

/* A function's name is copied into `arena`, or left out if that is NULL. */
bool handles_find(enum handle_kind kind, word value, struct arena *arena, struct handle *handle);

void handles_destroy(enum handle_kind kind, word value, const struct destruction *destruction);
void handles_destroy_owned_by(uint32_t context, const struct destruction *destruction);

/* Drops the record without calling the handle dead. */
void handles_forget(enum handle_kind kind, word value, uint64_t began);

/* Visits every live handle under a lock: `visit` must only read it. */
void handles_visit(void (*visit)(const struct handle *handle, void *context), void *context);

/* Changes when a function's or a graph's handle comes to mean another. Every launch reads this. */
extern atomic_uint handle_versions[256] HIDDEN;
static inline atomic_uint *handle_version(word value) {
    return &handle_versions[value * 0x9e3779b97f4a7c15U >> 56];
}
