/* Keeps a log bounded when waits or pauses are logged in case they never end.
 *
 * Once a few have finished normally, the next is logged only if it lasts longer than the threshold,
 * which grows with each that was logged needlessly. One very long wait raises it only by a quarter.
 */
#pragma once

#include "base/base.h"

#define BACKOFF_FREE_USES 4

struct backoff {
    unsigned uses;
    uint64_t shortest, threshold; /* milliseconds */
};

/* One that was logged has finished normally, after this long. */
static inline void backoff_note(struct backoff *backoff, uint64_t milliseconds) {
    backoff->shortest = backoff->uses ? MIN(backoff->shortest, milliseconds) : milliseconds;
    backoff->uses += backoff->uses <= BACKOFF_FREE_USES;
    uint64_t last = MAX(backoff->threshold, backoff->shortest);
    if (backoff->uses > BACKOFF_FREE_USES)
        backoff->threshold = MAX(last, MIN(last + last / 4, milliseconds + milliseconds / 8) + 200);
}
