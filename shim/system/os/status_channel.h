/* How `gpushim status` reaches a process, which holds no socket or file open for it.
 *
 * The command queues a signal for the watcher thread alone. That thread blocks it, so the program
 * never sees it. The watcher responds in a memory file, which the command opens through /proc. The
 * kernel allows both steps only to the process's own user and to root, across any namespaces. */
#pragma once

#include <signal.h>

#include "base/base.h"

#define WATCHER_NAME "gpushim"
#define STATUS_SIGNAL SIGURG /* it does nothing by default */
#define STATUS_FILE_NAME "gpushim-status-%08x"

/* The rest is for the watcher. Gives the number of a request that has come, or 0. */
unsigned status_take_request(void);

/* The answer stays open for a second or two, until status_close_old ends it. */
void status_send(unsigned request, const char *text);
void status_close_old(void);
