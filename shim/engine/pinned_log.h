/* Tells `gpushim run` which lines hold pinned memory, since a process that the kernel kills for
 * memory cannot log anything. For the watcher. */
#pragma once

#include <stdbool.h>

/* Has the amount changed enough? Needs no guard. */
bool pinned_log_is_due(void);

/* Inside the guard. */
void pinned_log_write(void);
