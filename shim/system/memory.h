/* Reading through pointers that the program handed to CUDA, which may point anywhere. */
#pragma once

#include "image/bytes.h"

/* As much of the `size` bytes at `address` as can be read. */
struct bytes memory_readable(const void *address, size_t size);

/* False, copying nothing, unless all of it can be read. */
bool memory_copy(void *to, const void *from, size_t size);

/* `string` if it ends in readable memory within 1 MiB, else NULL. */
const char *memory_string(const char *string);
