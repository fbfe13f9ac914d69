/* An instruction of the CPU, decoded far enough to tell which general registers it reads and
 * writes. The decoders know what compilers usually put after a call. */
#pragma once

#include "base/bytes.h"

enum cpu_kind {
    CPU_UNKNOWN,
    CPU_OTHER,
    CPU_MOVE, /* copies a whole value, and does nothing else */
    CPU_PUSH,
    CPU_CALL,
    CPU_INDIRECT_CALL,
    CPU_TAIL_CALL, /* through the GOT */
    CPU_JUMP,
    CPU_BRANCH,
    CPU_RETURN,
};

/* Sets of registers have a bit for each, in the CPU's own order. */
struct cpu_instruction {
    enum cpu_kind kind;
    size_t next, target;    /* offsets in the code; on aarch64, a tail call's is its GOT slot */
    unsigned reads, writes; /* as operands */
    unsigned addresses;     /* the registers in its memory operand */
    bool loads, stores;     /* that operand; taking its address counts as loading */
    int32_t local;          /* if that operand is a local variable, a number for it; otherwise 0 */
};

struct cpu {
    struct cpu_instruction (*decode)(struct bytes code, size_t at); /* pure */
    /* Its calling convention. A struct's second word is returned in `second_result`. */
    unsigned result, second_result, arguments, preserved;
};

extern const struct cpu cpu_x86_64, cpu_aarch64;
