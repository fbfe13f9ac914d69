/* The only way from a process to `gpushim run`: JSON lines over an abstract Unix socket.
 *
 * A process connects for each line, so it holds no descriptor and needs no file. The kernel tells
 * it which user is listening, and it proves that it belongs to the job with the secret from
 * GPUSHIM_RUN. Nothing here allocates or raises a signal. Call these only under `run`. */
#pragma once

#include "base/text.h"

/* Types of line that only `run` gets. */
#define RUN_LINE_COMMAND "command" /* the command itself is still being watched */
#define RUN_LINE_LOST "lost"       /* an earlier line could not be sent */
#define RUN_LINE_PINNED "pinned"   /* the lines that hold pinned memory */
#define RUN_LINE_TOOL "tool"       /* a compiler has started, or ended */
#define RUN_LINE_WAITING "waiting" /* for an answer, which shows that all before has been read */

/* False if `run` did not get it. An empty line only asks whether `run` is listening. */
bool run_send(const char *line);

/* Sends a line, and adds `run`'s one line of answer to `answer`. */
bool run_ask(const char *line, struct text *answer);

/* For a process that keeps its connection, so that `run` notices its death. The first gives -1 if
 * `run` cannot be reached. `answer` is NULL if none is expected. */
int run_connect(void);
bool run_exchange(int connection, const char *line, struct text *answer);
