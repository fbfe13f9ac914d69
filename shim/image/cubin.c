#include "image/cubin.h"

#include <elf.h>

#include "image/elf.h"

enum {
    /* Up to ABI 7 (CUDA 12, up to sm_90) the arch is in the low byte of e_flags. ABI 8 moved it
     * up a byte, and moved the toolkit's version from e_version into notes. */
    LAST_OLD_ABI = 7,
    NEWEST_ABI = 8,
    OLD_FLAG_ARCH_SPECIFIC = 0x800,
    FLAG_ARCH_SPECIFIC = 0x8,
    NOTE_DESCRIPTION = 24,
    FORMAT_VALUE_IS_LENGTH = 4,
    COMPAT_ARCH_SPECIFIC = 9,
    INFO_EXTERNAL_CALLS = 15,
    INFO_PARAMETER = 0x17,
    INFO_LARGE_PARAMETER = 0x45,
    INFO_BARRIERS = 0x4c,
    BARRIERS_IN_FLAGS = 0x7f << 20, /* of a kernel's code section, before CUDA 12.8 */
};

static int abi(struct bytes cubin) {
    return u8_at(cubin, EI_ABIVERSION);
}

/* A record is u8 format, u8 attribute, u16 value. */
static struct bytes next_record(struct bytes records) {
    return bytes_from(records,
                      4U + (u8_at(records, 0) == FORMAT_VALUE_IS_LENGTH ? u16_at(records, 2) : 0));
}

/* Returns the value, or -1 if there is none. */
static int attribute_among(struct bytes records, uint8_t attribute) {
    for (; records.size >= 4; records = next_record(records))
        if (u8_at(records, 1) == attribute)
            return u16_at(records, 2);
    return -1;
}

/* CUDA 13 marks `a` targets only here. */
static bool compat_says_arch_specific(struct bytes cubin) {
    return attribute_among(elf_section_named(cubin, ".nv.compat"), COMPAT_ARCH_SPECIFIC) == 1;
}

static struct elf_section section_of(struct bytes cubin, const char *prefix, const char *kernel) {
    for (size_t i = 0, count = elf_section_count(cubin); i < count; i++) {
        struct elf_section section = elf_section(cubin, i);
        if (starts_with(section.name, prefix) && equals(section.name + strlen(prefix), kernel))
            return section;
    }
    return (struct elf_section){0};
}

static struct bytes notes_of(struct bytes cubin, const char *kernel) {
    return section_of(cubin, ".nv.info.", kernel).data;
}

bool cubin_kernel_cannot_assert(struct bytes cubin, const char *kernel) {
    struct bytes notes = notes_of(cubin, kernel);
    return notes.size && attribute_among(notes, INFO_EXTERNAL_CALLS) < 0;
}

bool cubin_kernel_has_barrier(struct bytes cubin, const char *kernel) {
    return section_of(cubin, ".text.", kernel).flags & BARRIERS_IN_FLAGS ||
           attribute_among(notes_of(cubin, kernel), INFO_BARRIERS) > 0;
}

bool cubin_kernel_calls(struct bytes cubin, const char *kernel, const char *function) {
    struct elf_symbol_table table = elf_symbol_table(cubin, ".symtab");
    for (struct bytes notes = notes_of(cubin, kernel); notes.size >= 4; notes = next_record(notes))
        for (size_t at = 0; u8_at(notes, 1) == INFO_EXTERNAL_CALLS && at < u16_at(notes, 2);
             at += 4)
            if (u32_at(notes, 4 + at) < table.count &&
                equals(string_at(table.names, elf_symbol(&table, u32_at(notes, 4 + at)).name),
                       function))
                return true;
    return false;
}

int64_t cubin_shared_size(struct bytes cubin, const char *kernel) {
    return notes_of(cubin, kernel).size
               ? (int64_t)MIN(section_of(cubin, ".nv.shared.", kernel).size, (uint64_t)INT32_MAX)
               : -1;
}

int cubin_parameter_count(struct bytes cubin, const char *kernel) {
    struct bytes notes = notes_of(cubin, kernel);
    int count = notes.size ? 0 : -1;
    for (; notes.size >= 4; notes = next_record(notes))
        count += u8_at(notes, 1) == INFO_PARAMETER || u8_at(notes, 1) == INFO_LARGE_PARAMETER;
    return count;
}

int cubin_toolkit(struct bytes cubin) {
    uint32_t version = u32_at(cubin, offsetof(Elf64_Ehdr, e_version));
    if (abi(cubin) > LAST_OLD_ABI) {
        struct bytes info = elf_section_named(cubin, ".note.nv.cuinfo");
        version = info.size ? u16_at(info, NOTE_DESCRIPTION + 4)
                            : u32_at(elf_section_named(cubin, ".note.nv.tkinfo"), NOTE_DESCRIPTION);
    }
    bool plausible = version >= 50 && version < 300;
    return plausible ? (int)(version / 10 * 1000 + version % 10 * 10) : 0;
}

void cubin_read(struct bytes cubin, struct image *image) {
    image->format = IMAGE_CUBIN;
    if (elf_length(cubin) > cubin.size)
        image->damage = DAMAGE_CUT_SHORT;
    else if (!elf_symbol_table(cubin, ".symtab").count)
        image->damage = DAMAGE_HEADERS;
    if (cubin.size < ELF_HEADER_SIZE)
        return;
    image->toolkit = cubin_toolkit(cubin);

    uint32_t flags = u32_at(cubin, offsetof(Elf64_Ehdr, e_flags));
    struct target target = {.kind = TARGET_CUBIN};
    if (abi(cubin) <= LAST_OLD_ABI) {
        target.arch = flags & 0xff;
        target.suffix = flags & OLD_FLAG_ARCH_SPECIFIC ? 'a' : '\0';
    } else if (abi(cubin) <= NEWEST_ABI) {
        target.arch = flags >> 8 & 0xff;
        target.suffix = flags & FLAG_ARCH_SPECIFIC || compat_says_arch_specific(cubin) ? 'a' : '\0';
    } else {
        target.kind = TARGET_UNKNOWN;
    }
    image_add_target(image, target);
}

static bool is_variable(struct elf_symbol symbol, const char *name) {
    enum {
        CUDA_RELOCATABLE_OBJECT = 13,
    };
    bool compiler_made = *name == '$' || *name == '.' || starts_with(name, "__nv_reserved");
    return (symbol.type == STT_OBJECT || symbol.type == CUDA_RELOCATABLE_OBJECT) && !compiler_made;
}

void cubin_list_symbols(struct bytes cubin, struct symbol_list *symbols) {
    struct elf_symbol_table table = elf_symbol_table(cubin, ".symtab");
    symbols->complete = table.count > 0;
    for (size_t i = 0; i < table.count && symbols->complete; i++) {
        struct elf_symbol symbol = elf_symbol(&table, i);
        const char *name = symbol.section ? string_at(table.names, symbol.name) : "";
        if (!*name)
            continue;
        if (symbol.type == STT_FUNC && symbol.other & CUBIN_SYMBOL_IS_KERNEL)
            symbols_add(symbols, SYMBOL_KERNEL, name, strlen(name));
        else if (is_variable(symbol, name))
            symbols_add(symbols, SYMBOL_VARIABLE, name, strlen(name));
    }
}
