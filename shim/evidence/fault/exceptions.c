#include "evidence/fault/exceptions.h"

#include "api/cuda.h"
#include "base/base.h"

#define ABSENT_BLOCK                                                                               \
    "reached a block of its cluster that was not running",                                         \
        "sync the cluster before the first access to another block's shared memory, and after "    \
        "the last"

/* By the numbers of CUDBGException_t, in cudadebugger.h. */
static const struct exception_kind kinds[] = {
    /* clang-format off */
    [4] = {CUDA_ERROR_ILLEGAL_INSTRUCTION, NULL, NULL},
    [5] = {CUDA_ERROR_ILLEGAL_ADDRESS, "used an address that is out of range", NULL},
    [6] = {CUDA_ERROR_MISALIGNED_ADDRESS, NULL, NULL},
    [7] = {CUDA_ERROR_INVALID_ADDRESS_SPACE, NULL, NULL},
    [8] = {CUDA_ERROR_INVALID_PC, NULL, NULL},
    [9] = {CUDA_ERROR_HARDWARE_STACK_ERROR, NULL, NULL},
    [10] = {CUDA_ERROR_ILLEGAL_ADDRESS, NULL, NULL},
    [12] = {CUDA_ERROR_ASSERT, NULL, NULL},
    [14] = {CUDA_ERROR_ILLEGAL_ADDRESS, NULL, NULL},
    [17] = {CUDA_ERROR_ILLEGAL_ADDRESS, "used an address outside its cluster's shared memory", NULL},
    [18] = {CUDA_ERROR_LAUNCH_FAILED, ABSENT_BLOCK},
    [19] = {CUDA_ERROR_HARDWARE_STACK_ERROR, "overwrote its stack's canary", "check the indices into its local arrays"},
    [20] = {CUDA_ERROR_LAUNCH_FAILED, "failed an access check of tensor memory", "use only the tensor memory that tcgen05.alloc gave"},
    [21] = {CUDA_ERROR_LAUNCH_FAILED, "ended with tensor memory still allocated", "free it with tcgen05.dealloc on every path"},
    [22] = {CUDA_ERROR_LAUNCH_FAILED, "made a call that needs a newer driver", "update the driver, or build the kernel with an older toolkit"},
    [23] = {CUDA_ERROR_INVALID_PC, "jumped to a misaligned address", NULL},
    [24] = {CUDA_ERROR_INVALID_PC, "overflowed its program counter", NULL},
    [25] = {CUDA_ERROR_ILLEGAL_INSTRUCTION, "used a misaligned register", NULL},
    [26] = {CUDA_ERROR_ILLEGAL_INSTRUCTION, "ran an instruction with an illegal encoding", NULL},
    [27] = {CUDA_ERROR_ILLEGAL_INSTRUCTION, "gave an instruction an illegal parameter", "check the operands of this instruction"},
    [28] = {CUDA_ERROR_ILLEGAL_INSTRUCTION, "used a register that is out of range", NULL},
    [29] = {CUDA_ERROR_ILLEGAL_ADDRESS, "read constant memory at an invalid address", NULL},
    [30] = {CUDA_ERROR_ILLEGAL_ADDRESS, NULL, NULL},
    [31] = {CUDA_ERROR_LAUNCH_FAILED, "faulted as it arrived at a barrier", "check the barrier's address and its expected counts"},
    [32] = {CUDA_ERROR_LAUNCH_FAILED, "read poisoned data in its cluster", NULL},
    [33] = {CUDA_ERROR_HARDWARE_STACK_ERROR, "had an error in its API stack", NULL},
    [34] = {CUDA_ERROR_LAUNCH_FAILED, ABSENT_BLOCK},
    [35] = {CUDA_ERROR_HARDWARE_STACK_ERROR, "overflowed its stack", NULL},
    /* clang-format on */
};

struct exception_kind exception_kind(unsigned exception) {
    return exception < COUNT_OF(kinds) && kinds[exception].code
               ? kinds[exception]
               : (struct exception_kind){CUDA_ERROR_LAUNCH_FAILED, NULL, NULL};
}
