/* A snapshot of the threads, in words and as data. */
#pragma once

#include "evidence/threads/snapshot.h"
#include "report/finding.h"

/* "save_checkpoint (train.py:88)": the user's function that the thread has spent its time in. NULL
 * if it has no stack. */
const char *thread_where(struct arena *arena, const struct thread_view *view);

/* The first thread's stack, and a row for each of the others. Sets "threads" and "workers". */
void add_threads(struct finding *finding, const struct thread_snapshot *snapshot);

/* The same for a line of the log, whose "rows" they become. */
void set_threads(struct arena *arena, struct value *line, const struct thread_snapshot *snapshot);
