/* The most recently freed blocks of memory. */
#pragma once

#include "state/graveyard.h"

void freed_add(const struct handle *block, const struct death *death);

/* The last freed block that held `address`. It may have been given out again since. */
bool freed_find(word address, struct grave *grave);
