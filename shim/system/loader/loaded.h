/* The executable and libraries in this process. Never waits for a library's constructors. */
#pragma once

#include "base/text.h"

struct loaded_segment {
    const char *name; /* the loader's, "" for the executable; valid while it stays loaded */
    uintptr_t base;   /* what the loader added to the file's addresses */
    uintptr_t start, end;
    bool writable;
};

/* False if `address` belongs to no loaded object. */
bool loaded_find(uintptr_t address, struct loaded_segment *segment);

/* The same for an object that another thread may be unloading. The name is a copy. */
bool loaded_find_racing(struct arena *arena, uintptr_t address, struct loaded_segment *segment);

/* No object is unmapped while `work` runs. The program's dlopen waits too, so it must be brief. */
void loaded_hold(void (*work)(void *context), void *context);

/* Finds the libraries whose file name starts with `prefix`. Returns how many there are, and gives
 * an address in each of the first `capacity`. */
int loaded_named(const char *prefix, uintptr_t *addresses, int capacity);

/* Changes whenever a library is unloaded. */
uint64_t loaded_unload_count(void);
