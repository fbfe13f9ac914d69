/* Whether the machine code after a call looks at the call's result. The result is followed through
 * registers and along both ways of each branch. */
#pragma once

#include "image/cpu_instruction.h"

enum result_use {
    RESULT_UNKNOWN,
    RESULT_USED,
    RESULT_IGNORED,
    RESULT_RETURNED, /* to the function's own caller */
};

/* What the function that is imported through this GOT slot does with a first argument. */
typedef enum result_use import_use(uintptr_t slot);

/* Pure but for `by_import`. `at` is the offset of the return address in `code`. */
enum result_use result_use_at(const struct cpu *cpu, struct bytes code, size_t at,
                              import_use *by_import);
