/* PyTorch's watchdog ends a rank whose collective has taken too long. By then the late rank may
 * have arrived, so that no call is blocked any more. The communicators' logs still show the pause.
 */
#pragma once

#include "cli/snapshot/snapshot.h"

/* Adds a wait for each process that timed out and has none for NCCL. `waits` is the analysis's own
 * copy. */
void timeouts_add_waits(struct arena *arena, const struct snapshot *snapshot, struct waits *waits);
