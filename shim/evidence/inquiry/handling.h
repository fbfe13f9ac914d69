/* Did the program look at the result of the call that is failing on this thread? */
#pragma once

#include "image/result_use.h"

/* `addresses` is the thread's stack, without the shim's frames. Never gives RESULT_RETURNED. */
enum result_use result_use_here(const uintptr_t *addresses, int depth);

/* Pure. Is the Python statement on this line only a call of `function`, whose result it drops? */
bool statement_drops_result(const char *line, const char *line_before, const char *function);
