/* Reads memory that other threads may unmap at any moment. The kernel makes each copy, so a bad
 * address is an error and never a crash. A process needs no privilege to read itself. */
#pragma once

#include "base/base.h"

struct memory_reader {
    int file; /* -1 makes every read fail */
};

/* `pid` is 0 for this process. */
struct memory_reader memory_open(int pid);
void memory_close(struct memory_reader memory);

/* False unless all of it could be read. */
bool memory_read(struct memory_reader memory, word address, void *to, size_t size);

/* 0 if it cannot be read. */
word memory_word(struct memory_reader memory, word address);
