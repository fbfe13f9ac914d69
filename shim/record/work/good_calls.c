#include "record/work/good_calls.h"

static struct good_call calls[256];

HOT struct good_call *good_calls_at(uint64_t place) {
    return &calls[place >> 56];
}

bool good_calls_find(uint64_t place, word words[MOST_GOOD_WORDS]) {
    const struct good_call *known = good_calls_at(place);
    if (!place || known->place != place)
        return false;
    for (int i = 0; i < MOST_GOOD_WORDS; i++)
        words[i] = known->words[i];
    return known->place == place;
}
