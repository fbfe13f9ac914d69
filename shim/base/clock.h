#pragma once

#include <stdint.h>
#include <time.h>

/* Milliseconds that never go back, in steps of a few. It takes nanoseconds to read. */
static inline uint64_t clock_milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

/* For a wait that a signal interrupts again and again, and that must not restart its timeout each
 * time. */
static inline int clock_milliseconds_until(uint64_t deadline) {
    uint64_t now = clock_milliseconds();
    return now < deadline ? (int)(deadline - now) : 0;
}
