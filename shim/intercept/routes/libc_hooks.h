/* The functions of libc through which the driver passes a fault's details, and GoogleTest prints
 * its tests. Every program calls them, so for anything else they test one thing and pass it on. */
#pragma once

#include "base/base.h"

/* If set, it gets each pattern for stdout that starts with "[ ". */
extern void (*bracket_printed)(const char *pattern, const void *caller) HIDDEN;
