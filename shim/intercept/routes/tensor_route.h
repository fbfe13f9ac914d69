/* PyTorch's allocator tells its profiler of each allocation, each free and each refusal, whether or
 * not a profiler runs. libc10_cuda.so makes those calls through its PLT, so the shim takes the two
 * slots. The names are mangled, so a release with other arguments is not matched. */
#pragma once

#include "base/base.h"

#define TENSOR_LIBRARY "libc10_cuda.so"

/* `library` is an address in a newly loaded TENSOR_LIBRARY. Only the first copy is watched. */
void tensor_route_connect(const void *library);
