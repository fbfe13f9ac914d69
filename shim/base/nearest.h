/* "Did you mean": how far apart two names are. */
#pragma once

#include <stddef.h>

/* Edits that turn one name into the other, ignoring case. Looks at 128 characters of each. */
size_t name_distance(const char *left, const char *right);
