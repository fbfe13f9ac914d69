/* Unwinding another thread's stack, without a signal: the thread saves its registers before a call
 * that may block, and they stay true for as long as the function that saved them has not returned.
 */
#pragma once

#include <unwind.h>

#include "base/base.h"

/* The stack pointer, the return address, and those that a callee must preserve. */
struct registers {
    word saved[14];
};

void registers_save(struct registers *registers) HIDDEN;

/* _Unwind_Backtrace, as if the caller of registers_save had called it. */
void registers_backtrace(_Unwind_Trace_Fn visit, void *context,
                         const struct registers *registers) HIDDEN;

/* Continues in the frame that these are of, as if its call had returned `result`. */
_Noreturn void registers_return(const struct registers *registers, int result) HIDDEN;
