#include "base/nearest.h"

#include "base/base.h"

enum {
    LONGEST = 128,
};

static int lower(char letter) {
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

size_t name_distance(const char *left, const char *right) {
    size_t left_length = strnlen(left, LONGEST);
    size_t right_length = strnlen(right, LONGEST);
    size_t row[LONGEST + 1];
    for (size_t j = 0; j <= right_length; j++)
        row[j] = j;
    for (size_t i = 1; i <= left_length; i++) {
        size_t diagonal = row[0];
        row[0] = i;
        for (size_t j = 1; j <= right_length; j++) {
            size_t replaced = diagonal + (lower(left[i - 1]) != lower(right[j - 1]));
            size_t inserted = MIN(row[j], row[j - 1]) + 1;
            diagonal = row[j];
            row[j] = MIN(replaced, inserted);
        }
    }
    return row[right_length];
}
