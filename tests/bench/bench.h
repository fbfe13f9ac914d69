/* Timing by alternating batches, which is the only way to see a 1% effect through the drift. */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static inline double nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static inline int by_value(const void *left, const void *right) {
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

static inline double median(double *values, int count) {
    qsort(values, (size_t)count, sizeof *values, by_value);
    return values[count / 2];
}

struct comparison {
    double base, added; /* medians: of side 0, and of each pair's difference */
};

/* `batch` times one side. Which side goes first changes from pair to pair. */
static inline struct comparison compare(double (*batch)(int side, void *context), void *context,
                                        int pairs) {
    double base[pairs];
    double added[pairs];
    batch(0, context);
    batch(1, context);
    for (int i = 0; i < pairs; i++) {
        double times[2];
        times[i % 2] = batch(i % 2, context);
        times[1 - i % 2] = batch(1 - i % 2, context);
        base[i] = times[0];
        added[i] = times[1] - times[0];
    }
    struct comparison result = {median(base, pairs), median(added, pairs)};
    return result;
}
