#include "system/unwind.h"

#include <execinfo.h>

enum {
    MOST_OWN_FRAMES = 8,
    MOST_FRAMES = 64,
};

/* Set by the linker around this library's code. */
extern const char __ehdr_start[] HIDDEN, __etext[] HIDDEN;

static _Atomic(unwinder) chosen;

void unwind_use(unwinder function) {
    chosen = function;
}

int unwind_stack(uintptr_t *addresses, int capacity) {
    void *found[MOST_FRAMES + MOST_OWN_FRAMES];
    unwinder unwind = chosen;
    int total = (unwind ? unwind : backtrace)(found, MIN(capacity, MOST_FRAMES) + MOST_OWN_FRAMES);
    int count = 0;
    bool reached_shim = false; /* a sanitizer's interceptor may come first */
    for (int i = 0; i < total && count < capacity; i++) {
        uintptr_t address = (uintptr_t)found[i];
        if (address >= (uintptr_t)__ehdr_start && address < (uintptr_t)__etext)
            reached_shim = true;
        else if (reached_shim && address)
            addresses[count++] = address;
    }
    return count;
}
