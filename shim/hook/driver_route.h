/* How calls reach the driver's wrappers, and from there the driver. */
#pragma once

#include <stdatomic.h>

#include "base/api.h"
#include "base/call.h"

/* A wrapper is handed out only for a function that the driver has. */
extern _Atomic(void *) driver_functions[DRIVER_API_COUNT] HIDDEN;

static inline void *driver_function(int api) {
    return atomic_load_explicit(&driver_functions[api], memory_order_relaxed);
}

/* The wrapper, if `address` is that function of the loaded driver; else NULL. Between
 * loader_begin and loader_end. */
void *driver_wrapper_for(int api, void *address);

bool driver_is_connected(void);

/* The program has `name` from the driver unwrapped, and may create handles with it. */
void driver_function_escaped(const char *name);

/* Swaps cuGetProcAddress's answer for its wrapper. */
void offer_wrapper(const struct call *call);

/* Runtime 11 loads code without any public call. */
bool driver_serves_runtime_11(void);
