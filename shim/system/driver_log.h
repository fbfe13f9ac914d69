/* The lines that the driver has just logged on this thread (CUDA 12.9 and later). */
#pragma once

#include "base/text.h"

void driver_log_start(void);

/* Newline-separated, or NULL if there are none. Lines older than a second are left out. */
const char *driver_log_recent(struct arena *arena);

bool driver_log_mentions(const char *phrase);
void driver_log_clear(void);
