/* GPU core dumps: ELF files of tables, in which each table belongs to a row of another. Only the
 * tables on the way to the faulting thread and its code are read, never the dumped memory. */
#pragma once

#include "image/lines.h"

/* Some of CUDBGException_t, and one of our own. evidence/fault/exceptions.c has them all. */
enum gpu_exception {
    EXCEPTION_NONE = 0,
    EXCEPTION_ASSERT = 12,
    EXCEPTION_FIRST_DETAILED = 17,
    EXCEPTION_TRAP = 1000,
};

/* One instruction that faulted. Strings point into the bytes that it was read from. */
struct faulting_instruction {
    const char *kernel;   /* mangled; NULL if it is not known */
    const char *function; /* the one that holds the instruction, if that is not the kernel */
    uint64_t offset;      /* in that function, or in the kernel */
    struct instruction_lines lines;
};

struct core_dump {
    unsigned exception; /* an enum gpu_exception */
    uint64_t pc;
    struct faulting_instruction instruction;
    const char *gpu_name; /* may be "" */
    int device, arch;
    /* A warp that faults on a write may have ended before it is caught. */
    bool has_block, has_thread;
    uint32_t block[3], thread[3], warp;
    uint32_t grid_size[3], block_size[3]; /* 0 if they are not known */
};

/* By its first 20 bytes. */
bool core_dump_is(struct bytes file);

/* False if its tables are missing, as in a file that was cut short. With no fault in the dump, the
 * exception is EXCEPTION_NONE. */
bool core_dump_read(struct bytes file, struct core_dump *dump);

/* The instruction `offset` bytes into a kernel. `kernel` is NULL in the result unless the cubin has
 * that kernel, and its code reaches that far. */
struct faulting_instruction cubin_instruction(struct bytes cubin, const char *kernel,
                                              uint64_t offset);
