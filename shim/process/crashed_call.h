/* The arguments of the call that a crash interrupted.
 *
 * Publishing them would cost every healthy call. But a wrapper keeps them in case its call fails,
 * so the copy of the process that reports lets the call "return" an error, and takes them from the
 * wrapper. That overwrites the crashed frames and the signal's. */
#pragma once

#include "evidence/inquiry/crash.h"

/* Only in that copy, and inside the guard. Fills in the crash's calls. */
void crashed_calls_recover(struct host_crash *crash);
