/* The lines that the driver has just logged on this thread (CUDA 12.9 and later). */
#pragma once

#include "base/text.h"

void driver_log_start(void);

/* Newline-separated, or NULL if there are none. Lines older than a second are left out. */
const char *driver_log_recent(struct arena *arena);

/* The last of those that is an error and says more than the code that was returned, or NULL. */
const char *driver_log_reason(struct arena *arena);

void driver_log_clear(void);
