/* The variable or function of the host's files at an address. Slow: it reads those files. */
#pragma once

#include "base/text.h"

struct host_symbol {
    const char *name; /* mangled; NULL if there is none, as in a stripped file */
    uint64_t size;
    bool is_function;
    bool is_device_variable; /* the host shadow of a __device__ or __constant__ one */
};

struct host_symbol host_symbol_at(struct arena *arena, word address);

/* The mangled name of a virtual table that lies in this range, or NULL. */
const char *virtual_table_in(struct arena *arena, word start, size_t size);
