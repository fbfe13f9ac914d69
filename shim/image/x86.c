#include "image/cpu_instruction.h"

enum {
    REX_B = 1,
    REX_X = 2,
    REX_R = 4,
    REX_W = 8,
    MOST_PREFIXES = 14,
    RBP = 5,
    RAX = 1 << 0, /* as a set */
    /* Opcodes after 0f, 0f 38 and 0f 3a are numbered from these. */
    MAP_0F = 0xf00,
    MAP_0F38 = 0x3800,
    MAP_0F3A = 0x3a00,
};

/* What an opcode does with its two operands. */
enum {
    READS_REG = 1,
    WRITES_REG = 2,
    READS_RM = 4,
    WRITES_RM = 8,
    HAS_MODRM = 16,
    BYTE_FOLLOWS = 32,
    WORD_FOLLOWS = 64,
};

struct prefixed_opcode {
    unsigned opcode, rex;
    bool is_narrow;
};

static bool is_between(unsigned opcode, unsigned first, unsigned last) {
    return opcode >= first && opcode <= last;
}

static struct prefixed_opcode read_vex(struct bytes code, size_t *at, bool is_long) {
    static const unsigned maps[] = {0xff00, MAP_0F, MAP_0F38, MAP_0F3A};
    unsigned first = u8_at(code, *at);
    unsigned map = is_long ? maps[(first & 31) < 4 ? first & 31 : 0] : MAP_0F;
    *at += is_long ? 2 : 1;
    return (struct prefixed_opcode){map | u8_at(code, (*at)++),
                                    ~first >> 5 & (is_long ? REX_R | REX_X | REX_B : REX_R), false};
}

static struct prefixed_opcode read_opcode(struct bytes code, size_t *at) {
    struct prefixed_opcode read = {0};
    for (int i = 0; i <= MOST_PREFIXES; i++) {
        read.opcode = u8_at(code, (*at)++);
        read.is_narrow |= read.opcode == 0x66;
        if (read.opcode != 0x66 && read.opcode != 0xf2 && read.opcode != 0xf3 &&
            read.opcode != 0x2e && read.opcode != 0x64)
            break;
    }
    if (read.opcode == 0xc4 || read.opcode == 0xc5)
        return read_vex(code, at, read.opcode == 0xc4);
    if (read.opcode >> 4 == 4) {
        read.rex = read.opcode;
        read.opcode = u8_at(code, (*at)++);
    }
    if (read.opcode == 0x0f)
        read.opcode = MAP_0F | u8_at(code, (*at)++);
    return read;
}

/* Those whose registers are all vector registers. */
static unsigned vector_form_of(unsigned opcode) {
    if (is_between(opcode, 0xf70, 0xf73) || opcode == 0xfc2 || opcode == 0xfc6 ||
        is_between(opcode, MAP_0F3A, MAP_0F3A | 0xf) || opcode == (MAP_0F3A | 0x18) ||
        opcode == (MAP_0F3A | 0x38))
        return HAS_MODRM | BYTE_FOLLOWS;
    return is_between(opcode, 0xf10, 0xf17) || opcode == 0xf28 || opcode == 0xf29 ||
                   opcode == 0xf2e || opcode == 0xf2f || is_between(opcode, 0xf51, 0xf6f) ||
                   opcode == 0xf7f || (is_between(opcode, 0xfd1, 0xffe) && opcode != 0xfd7) ||
                   is_between(opcode, MAP_0F38, MAP_0F38 | 0xbf)
               ? HAS_MODRM
               : 0;
}

/* 0 for one that has no ModRM byte, or is not known. `group` is that byte's middle field. */
static unsigned form_of(unsigned opcode, unsigned group) {
    if ((opcode < 0x40 && (opcode & 7) < 4) || is_between(opcode, 0x84, 0x87) ||
        is_between(opcode, 0xf40, 0xf4f) || opcode == 0xfaf)
        return HAS_MODRM | READS_REG | READS_RM;
    if (is_between(opcode, 0xf90, 0xf9f)) /* setcc */
        return HAS_MODRM | WRITES_RM;
    switch (opcode) {
    case 0x88:
    case 0x89:
        return HAS_MODRM | READS_REG | WRITES_RM;
    case 0x63:
    case 0x8a:
    case 0x8b:
    case 0x8d:
    case 0xfb6:
    case 0xfb7:
    case 0xfbe:
    case 0xfbf:
        return HAS_MODRM | WRITES_REG | READS_RM;
    case 0x69:
        return HAS_MODRM | WRITES_REG | READS_RM | WORD_FOLLOWS;
    case 0x6b:
        return HAS_MODRM | WRITES_REG | READS_RM | BYTE_FOLLOWS;
    case 0x80:
    case 0x83:
    case 0xc1:
        return HAS_MODRM | READS_RM | BYTE_FOLLOWS;
    case 0x81:
        return HAS_MODRM | READS_RM | WORD_FOLLOWS;
    case 0xc6:
        return HAS_MODRM | WRITES_RM | BYTE_FOLLOWS;
    case 0xc7:
        return HAS_MODRM | WRITES_RM | WORD_FOLLOWS;
    case 0xf6:
    case 0xf7: /* test, not and neg; the rest of the group uses rax without naming it */
        return group > 3 ? 0
               : group   ? HAS_MODRM | READS_RM
                         : HAS_MODRM | READS_RM | (opcode == 0xf6 ? BYTE_FOLLOWS : WORD_FOLLOWS);
    case 0xd1:
    case 0xfe:
    case 0xff:
    case 0xf2a:
    case 0xf6e:
        return HAS_MODRM | READS_RM;
    case 0xf1e:
    case 0xf1f:
        return HAS_MODRM;
    default:
        return vector_form_of(opcode);
    }
}

static unsigned register_of(unsigned field, bool is_extended) {
    return 1U << ((field & 7) | (is_extended ? 8 : 0));
}

static bool has_byte_operands(unsigned opcode) {
    return !(opcode & 1) && (opcode < 0x40 || is_between(opcode, 0x84, 0x8a));
}

static bool has_byte_rm(unsigned opcode) {
    return has_byte_operands(opcode) || opcode == 0x80 || opcode == 0xc6 || opcode == 0xf6 ||
           opcode == 0xfe || opcode == 0xfb6 || opcode == 0xfbe || opcode >> 4 == 0xf9;
}

/* Without a REX prefix, byte registers 4 to 7 are the second bytes of registers 0 to 3. */
static unsigned whole_register(unsigned named, bool is_byte, unsigned rex) {
    return is_byte && !rex && named & 0xf0 ? named >> 4 : named;
}

/* Returns where the operand ends. */
static size_t read_address(struct bytes code, size_t at, unsigned modrm, unsigned rex,
                           struct cpu_instruction *read) {
    unsigned mode = modrm >> 6;
    unsigned base = modrm & 7;
    if (base == 4) {
        unsigned scaled = u8_at(code, at++);
        read->addresses = register_of(scaled >> 3, rex & REX_X) & ~(1U << 4);
        base = scaled & 7;
    }
    if (!mode && base == RBP)
        return at + 4;
    read->addresses |= register_of(base, rex & REX_B);
    int32_t offset = mode == 1 ? (int8_t)u8_at(code, at) : mode ? (int32_t)u32_at(code, at) : 0;
    read->local = read->addresses == 1U << RBP && offset < 0 ? offset : 0;
    return at + (mode == 1 ? 1 : mode ? 4 : 0);
}

static struct cpu_instruction with_operands(struct bytes code, size_t at,
                                            struct prefixed_opcode prefixed, unsigned form) {
    struct cpu_instruction read = {.kind = CPU_OTHER};
    unsigned opcode = prefixed.opcode;
    unsigned modrm = u8_at(code, at++);
    unsigned group = modrm >> 3 & 7;
    bool is_in_memory = modrm >> 6 != 3;
    unsigned reg = whole_register(register_of(group, prefixed.rex & REX_R),
                                  has_byte_operands(opcode), prefixed.rex);
    unsigned rm = is_in_memory ? 0
                               : whole_register(register_of(modrm, prefixed.rex & REX_B),
                                                has_byte_rm(opcode), prefixed.rex);
    at = is_in_memory ? read_address(code, at, modrm, prefixed.rex, &read) : at;
    read.next = at + (form & BYTE_FOLLOWS   ? 1
                      : form & WORD_FOLLOWS ? prefixed.is_narrow ? 2 : 4
                                            : 0);
    if (opcode == 0xf1e || opcode == 0xf1f) /* endbr64, and the long nop */
        return (struct cpu_instruction){CPU_OTHER, .next = read.next};
    if ((opcode == 0x31 || opcode == 0x33) && reg == rm) /* clears it */
        form = WRITES_REG;
    read.reads = (form & READS_REG ? reg : 0) | (form & READS_RM ? rm : 0);
    read.writes = (form & WRITES_REG ? reg : 0) | (form & WRITES_RM ? rm : 0);
    read.stores = is_in_memory && form & WRITES_RM;
    read.loads = is_in_memory && !read.stores;
    if ((opcode == 0x89 || opcode == 0x8b) && !prefixed.is_narrow)
        read.kind = CPU_MOVE;
    else if (opcode == 0xff && group == 2)
        read.kind = CPU_INDIRECT_CALL;
    else if (opcode == 0xff && group == 4) /* any other may be a switch's */
        read.kind = modrm == 0x25 ? CPU_TAIL_CALL : CPU_UNKNOWN;
    return read;
}

static struct cpu_instruction relative(struct bytes code, size_t at, enum cpu_kind kind,
                                       bool is_short) {
    size_t next = at + (is_short ? 1 : 4);
    int32_t distance = is_short ? (int8_t)u8_at(code, at) : (int32_t)u32_at(code, at);
    return (struct cpu_instruction){kind, next, .target = next + (size_t)distance};
}

static struct cpu_instruction decode(struct bytes code, size_t at) {
    if (at >= code.size)
        return (struct cpu_instruction){.kind = CPU_UNKNOWN};
    struct prefixed_opcode prefixed = read_opcode(code, &at);
    unsigned opcode = prefixed.opcode;
    unsigned form = form_of(opcode, u8_at(code, at) >> 3 & 7);
    unsigned named = register_of(opcode, prefixed.rex & REX_B);
    size_t word_size = prefixed.is_narrow ? 2 : 4;
    if (form)
        return with_operands(code, at, prefixed, form);
    if (opcode == 0xe8 || opcode == 0xe9 || opcode == 0xeb)
        return relative(code, at, opcode == 0xe8 ? CPU_CALL : CPU_JUMP, opcode == 0xeb);
    if (opcode >> 4 == 7 || opcode >> 4 == 0xf8)
        return relative(code, at, CPU_BRANCH, opcode >> 4 == 7);
    if (is_between(opcode, 0xb0, 0xb3) || is_between(opcode, 0xb8, 0xbf))
        return (struct cpu_instruction){CPU_OTHER,
                                        at + (opcode < 0xb8          ? 1
                                              : prefixed.rex & REX_W ? 8
                                                                     : word_size),
                                        .writes = named};
    if (is_between(opcode, 0x50, 0x57))
        return (struct cpu_instruction){CPU_PUSH, at, .reads = named};
    if (is_between(opcode, 0x58, 0x5f))
        return (struct cpu_instruction){CPU_OTHER, at, .writes = named};
    if (opcode == 0x68 || opcode == 0x6a)
        return (struct cpu_instruction){CPU_PUSH, .next = at + (opcode == 0x6a ? 1 : word_size)};
    if ((opcode < 0x40 && (opcode & 6) == 4) || opcode == 0xa8 || opcode == 0xa9)
        return (struct cpu_instruction){CPU_OTHER, at + (opcode & 1 ? word_size : 1), .reads = RAX};
    if (opcode == 0x98 || opcode == 0x99)
        return (struct cpu_instruction){CPU_OTHER, at, .reads = RAX};
    bool is_plain =
        opcode == 0x90 || opcode == 0xc9 || opcode == 0xf77; /* nop, leave, vzeroupper */
    return (struct cpu_instruction){opcode == 0xc3 ? CPU_RETURN
                                    : is_plain     ? CPU_OTHER
                                                   : CPU_UNKNOWN,
                                    .next = at};
}

const struct cpu cpu_x86_64 = {decode, .result = RAX, .second_result = 1 << 2,
                               .arguments = 0x3c6,   /* rdi, rsi, rdx, rcx, r8 and r9 */
                               .preserved = 0xf028}; /* rbx, rbp and r12 to r15 */
