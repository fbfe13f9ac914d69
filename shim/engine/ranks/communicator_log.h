/* Tells the log what this rank has started on each communicator. A busy one is not logged call by
 * call: it is logged whole when it becomes idle, and once more, briefly, when it continues. So the
 * last line about it is either exact or says that it is not. All of this runs inside the guard. */
#pragma once

#include "base/text.h"
#include "record/work/communicators.h"

/* Under the communicators' lock: it has just changed. `logged_to` and `changed_at` are as they
 * were before. */
void communicator_log_busy(struct communicator *communicator, unsigned logged_to,
                           uint64_t changed_at);

/* Logs each one that has changed, and has then been quiet for this long. The file gets only pauses
 * that are unusually long: see base/backoff.h. */
void communicator_log_quiet(uint64_t milliseconds);
bool communicator_log_is_due(uint64_t milliseconds);

/* Logs each one that these destinations do not have as it is. */
void communicator_log_now(unsigned destinations);

/* For `gpushim status`: adds each one to `lines`, which is in another arena. */
void communicator_log_into(struct text *lines, struct arena arena);

/* The process is ending, and may be in no state to read files. */
void communicator_log_at_exit(bool reads_files);
