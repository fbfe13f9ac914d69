#include "image/cpu_instruction.h"

enum {
    FRAME_POINTER = 29,
    STACK_POINTER = 31, /* or the zero register; neither ever holds a result */
    /* Where the register fields begin. */
    RD = 0,
    RN = 5,
    RA = 10,
    RM = 16,
};

static uint32_t bits(uint32_t op, int lowest, int count) {
    return op >> lowest & ((1U << count) - 1);
}

static int64_t signed_bits(uint32_t op, int lowest, int count) {
    int64_t sign = (int64_t)1 << (count - 1);
    return (bits(op, lowest, count) ^ sign) - sign;
}

static unsigned register_at(uint32_t op, int field) {
    return 1U << bits(op, field, 5);
}

static struct cpu_instruction computes(unsigned writes, unsigned reads) {
    return (struct cpu_instruction){CPU_OTHER, .reads = reads, .writes = writes};
}

static struct cpu_instruction with_immediate(uint32_t op) {
    unsigned rd = register_at(op, RD);
    unsigned rn = register_at(op, RN);
    switch (bits(op, 23, 3)) {
    case 0:
    case 1: /* adr and adrp */
        return computes(rd, 0);
    case 5: /* movk keeps the other bits */
        return computes(rd, bits(op, 29, 2) == 3 ? rd : 0);
    case 6: /* and so does bfm */
        return computes(rd, rn | (bits(op, 29, 2) == 1 ? rd : 0));
    case 7: /* extr */
        return computes(rd, rn | register_at(op, RM));
    default:
        return computes(rd, rn);
    }
}

static struct cpu_instruction with_registers(uint32_t op) {
    unsigned rd = register_at(op, RD);
    unsigned rn = register_at(op, RN);
    unsigned rm = register_at(op, RM);
    if ((op & 0x7fe0ffe0) == 0x2a0003e0)
        return (struct cpu_instruction){CPU_MOVE, .reads = rm, .writes = rd};
    if (bits(op, 21, 8) == 0xd6 && bits(op, 30, 1)) /* one source, such as clz */
        return computes(rd, rn);
    if (bits(op, 21, 8) == 0xd2) /* ccmp */
        return computes(0, rn | (bits(op, 11, 1) ? 0 : rm));
    return computes(rd, rn | rm | (bits(op, 24, 5) == 0x1b ? register_at(op, RA) : 0));
}

/* Only conversions and copies touch a general register. */
static struct cpu_instruction with_vectors(uint32_t op) {
    bool reads = false;
    bool writes = false;
    if ((op & 0x5f20fc00) == 0x1e200000 || (op & 0x5f200000) == 0x1e000000) {
        reads = bits(op, 17, 2) == 1 || bits(op, 16, 3) == 7; /* scvtf, ucvtf and fmov */
        writes = !reads;
    } else if ((op & 0xbfe08c00) == 0x0e000c00) {
        reads = bits(op, 13, 2) == 0;  /* dup and ins */
        writes = bits(op, 13, 2) == 1; /* smov and umov */
    }
    return computes(writes ? register_at(op, RD) : 0, reads ? register_at(op, RN) : 0);
}

static struct cpu_instruction transfers(uint32_t op, unsigned registers, bool is_load) {
    registers = bits(op, 26, 1) ? 0 : registers; /* they are vector registers */
    return (struct cpu_instruction){CPU_OTHER,
                                    .reads = is_load ? 0 : registers,
                                    .writes = is_load ? registers : 0,
                                    .addresses = register_at(op, RN),
                                    .loads = is_load,
                                    .stores = !is_load};
}

static struct cpu_instruction transfers_one(uint32_t op) {
    unsigned size = bits(op, 30, 2);
    unsigned action = bits(op, 22, 2);
    unsigned base = bits(op, RN, 5);
    bool is_vector = bits(op, 26, 1);
    bool is_scaled = bits(op, 24, 1);
    bool is_indexed = !is_scaled && bits(op, 21, 1);
    bool is_prefetch = size == 3 && action == 2;
    struct cpu_instruction read =
        transfers(op, is_prefetch ? 0 : register_at(op, RD), is_vector ? action & 1 : action);
    if (is_indexed && bits(op, 10, 2) != 2) /* an atomic operation */
        return (struct cpu_instruction){.kind = CPU_UNKNOWN};
    read.addresses |= is_indexed ? register_at(op, RM) : 0;
    if (!is_vector && size >= 2 && action < 2)
        read.kind = CPU_MOVE;
    if (!is_vector && (base == FRAME_POINTER || base == STACK_POINTER) &&
        (is_scaled || !bits(op, 10, 2))) {
        int64_t offset = is_scaled ? bits(op, 10, 12) << size : signed_bits(op, 12, 9);
        read.local = (int32_t)(offset * 32 + base);
    }
    return read;
}

static struct cpu_instruction with_memory(uint32_t op) {
    unsigned form = bits(op, 27, 3);
    unsigned rt = register_at(op, RD);
    if (form == 7)
        return transfers_one(op);
    if (form == 5) /* ldp and stp */
        return transfers(op, rt | register_at(op, RA), bits(op, 22, 1));
    if ((op & 0x3fa00000) == 0x08800000 || (op & 0xbe800000) == 0x0c000000) /* ldar, and ld1 */
        return transfers(op, rt, bits(op, 22, 1));
    return (struct cpu_instruction){.kind = CPU_UNKNOWN};
}

static struct cpu_instruction with_control(uint32_t op, size_t at) {
    if ((op & 0x7c000000) == 0x14000000)
        return (struct cpu_instruction){op >> 31 ? CPU_CALL : CPU_JUMP,
                                        .target = at + (size_t)(4 * signed_bits(op, 0, 26))};
    if ((op & 0x7c000000) == 0x34000000) /* cbz and tbz */
        return (struct cpu_instruction){
            CPU_BRANCH, .reads = register_at(op, RD),
            .target = at + (size_t)(4 * signed_bits(op, 5, bits(op, 25, 1) ? 14 : 19))};
    if (op >> 24 == 0x54)
        return (struct cpu_instruction){CPU_BRANCH,
                                        .target = at + (size_t)(4 * signed_bits(op, 5, 19))};
    if ((op & 0xfffffc1f) == 0xd63f0000)
        return (struct cpu_instruction){CPU_INDIRECT_CALL, .reads = register_at(op, RN)};
    if (op == 0xd65f03c0 || (op | 0x400) == 0xd65f0fff) /* ret, retaa and retab */
        return (struct cpu_instruction){.kind = CPU_RETURN};
    if ((op & 0xffffe01f) == 0xd503201f) /* hints and barriers */
        return computes(0, 0);
    if (op >> 20 == 0xd53) /* mrs */
        return computes(register_at(op, RD), 0);
    return (struct cpu_instruction){.kind = CPU_UNKNOWN};
}

/* An entry of the PLT is `adrp x16, page; ldr x17, [x16, offset]; add x16, x16, offset; br x17`. */
static bool is_plt_entry(struct bytes code, size_t at) {
    return (u32_at(code, at) & 0x9f00001f) == 0x90000010 &&
           (u32_at(code, at + 4) & 0xffc003ff) == 0xf9400211 &&
           (u32_at(code, at + 8) & 0xffc003ff) == 0x91000210;
}

static size_t slot_of_entry(struct bytes code, size_t at) {
    uint32_t adrp = u32_at(code, at);
    size_t page = at - ((uintptr_t)code.data + at) % 4096;
    return page + (size_t)(4096 * (4 * signed_bits(adrp, 5, 19) + bits(adrp, 29, 2))) +
           8 * bits(u32_at(code, at + 4), 10, 12);
}

/* Past the end of the code it reads 0, which is no instruction. */
static struct cpu_instruction decode(struct bytes code, size_t at) {
    uint32_t op = u32_at(code, at);
    unsigned group = bits(op, 25, 4);
    if (is_plt_entry(code, at))
        return (struct cpu_instruction){CPU_TAIL_CALL, .target = slot_of_entry(code, at)};
    struct cpu_instruction read = group >> 1 == 4    ? with_immediate(op)
                                  : group >> 1 == 5  ? with_control(op, at)
                                  : (group & 7) == 5 ? with_registers(op)
                                  : (group & 7) == 7 ? with_vectors(op)
                                  : (group & 5) == 4
                                      ? with_memory(op)
                                      : (struct cpu_instruction){.kind = CPU_UNKNOWN};
    read.next = at + 4;
    return read;
}

const struct cpu cpu_aarch64 = {decode, .result = 1 << 0, .second_result = 1 << 1,
                                .arguments = 0xff,        /* x0 to x7 */
                                .preserved = 0x3ff80000}; /* x19 to x29 */
