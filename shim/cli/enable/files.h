/* The files that make an environment enabled. */
#pragma once

#include "cli/enable/environment.h"

/* Python reads .pth files in order, and those before this one run twice. */
#define PTH_FILE "0-gpushim.pth"

/* Each gives the path that it could not change, with errno set; or NULL. */
const char *files_add(const struct environment *environment, const char *library);
const char *files_remove(const struct environment *environment);

/* The library that such a file preloads, or NULL if it names none. */
const char *files_library_of(const char *pth);
