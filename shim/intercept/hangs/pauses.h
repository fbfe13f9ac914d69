/* A rank that the others wait for is in no CUDA call, so only its own log can say where it is.
 *
 * It pauses when it stops giving the GPU work, or when one of its communicators becomes idle. The
 * watcher then looks at its threads, less often the longer the pause lasts, and logs them once the
 * pause is long enough to be held. A process that keeps moving is never looked at. */
#pragma once

#include "base/base.h"

/* Each round. `worked_at` is when a thread last made progress in CUDA. Needs no guard. */
bool pauses_need_a_look(uint64_t worked_at, uint64_t now);

/* Inside the guard, after the communicators have been logged. */
void pauses_look(uint64_t now);

/* When the job was last seen to move: by its last collective if it makes any, else by its work. */
uint64_t pauses_moved_at(void);
