/* What each CPU's .S file provides, and what it calls. */
#pragma once

#include "api/functions.h"

extern const int32_t wrapper_offsets[API_COUNT] HIDDEN;

static inline void *wrapper_of(int api) {
    return (void *)((uintptr_t)wrapper_offsets + (uintptr_t)(intptr_t)wrapper_offsets[api]);
}

/* The hook jumps to `real` with the caller's arguments if that is set, and else returns `answer`.
 */
struct route {
    void *answer, *real;
};

struct route route_dlsym(void *handle, const char *name, void *caller);
struct route route_versioned_dlsym(void *handle, const char *name, void *caller);
struct route route_dlopen(const char *path, int flags, void *caller);

/* Where a linked call to each driver function goes; NULL asks route_linked_call. */
extern _Atomic(void *) driver_routes[DRIVER_API_COUNT] HIDDEN;
void *route_linked_call(int api, void *caller);

/* The part of a library's thunk that makes the call. */
extern const char call_library[] HIDDEN;
