/* The arguments of the last call to a CUDA library that worked at each place, to compare a refused
 * one with. This takes no lock and needs no guard. */
#pragma once

#include "api/call.h"

#include <stdatomic.h>

#define MOST_GOOD_WORDS 30

/* Threads share these, so a reader checks `place` before and after. */
struct good_call {
    _Atomic uint64_t place;
    _Atomic word words[MOST_GOOD_WORDS + 1];
};

/* `place` stands for the function, the thread and the caller. */
struct good_call *good_calls_at(uint64_t place);

/* False if none is known. */
bool good_calls_find(uint64_t place, word words[MOST_GOOD_WORDS]);
