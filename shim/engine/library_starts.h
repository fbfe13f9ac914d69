/* cuBLAS over another release's cuBLASLt can crash instead of returning a status. With no signal
 * handler, the shim must log such a mix beforehand, as cuBLAS starts. The summary shows that line
 * only if the process then dies. cuDNN needs none of this: a mixed cuDNN returns a status. */
#pragma once

#include "api/call.h"

/* After a call to `function` has started a library. Inside the guard. */
void library_started(const struct call *call, const void *function);
