/* Around each NCCL call that involves other ranks, while hangs are watched for. Such a call may
 * never return, so it is recorded before it is made. All run inside the guard. */
#pragma once

#include "api/call.h"

/* `function` is the library's own. Gives the call's place, and its stream if it has one. */
struct origin nccl_call_begins(const struct call *call, const void *function, word *stream);
bool nccl_return_matters(int api); /* needs no guard */
void nccl_call_returned(const struct call *call, const void *function, int status);
