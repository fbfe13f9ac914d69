/* cuBLAS passes structs to cuBLASLt without checking its release, so a mix of the two can crash
 * instead of failing. The shim has no signal handler. It therefore logs a mix as cuBLAS starts, and
 * the summary shows that line only if the process then dies. cuDNN checks its parts by itself. */
#pragma once

#include "api/call.h"

/* After a call to `function` has started a library. Inside the guard. */
void library_started(const struct call *call, const void *function);
