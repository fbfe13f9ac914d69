/* A call to cuBLAS, cuDNN or another of the CUDA libraries has returned a status. Inside the guard.
 */
#pragma once

#include "api/call.h"

/* `function` is what was called. `failures_before` is what failures_concluded was before that. */
void library_call_failed(const struct call *call, int status, const void *function,
                         uint32_t failures_before, uint64_t place);
