#include "cli/inspect/scan.h"

#include <ar.h>
#include <elf.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cli/inspect/file_kind.h"
#include "image/elf.h"
#include "image/fatbin.h"
#include "image/ptx.h"
#include "image/reader.h"

#define FATBIN_SIGNATURE                                                                           \
    0x00100001ba55ed50U /* the magic number, version 1 and the header's size                       \
                         */
/* A container with no code, such as the one that nvcc adds at the link, is always smaller. */
#define LARGEST_EMPTY (8 * KIB)
#define UNPACK_LIMIT (32 * MIB)
#define RESIDENT_LIMIT (8 * MIB)

enum {
    MOST_GROUPS = 4096,
};

struct walk {
    struct scan *scan;
    int descriptor;
    struct bytes file;
    const uint8_t *resident_from;
    bool is_unlinked;
    struct table unlinked_kernels;
};

/* The pages stay in the kernel's cache; this only keeps them from counting as ours. */
static void drop_pages_before(struct walk *walk, const uint8_t *place) {
    if ((size_t)labs(place - walk->resident_from) < RESIDENT_LIMIT)
        return;
    madvise((void *)walk->file.data, walk->file.size, MADV_DONTNEED);
    walk->resident_from = place;
}

static struct group *group_for(struct scan *scan, uint64_t key, struct bytes image) {
    if (scan->group_count == MOST_GROUPS && !table_get(&scan->group_index, key)) {
        scan->error = "has too many different sets of targets";
        return scan->groups;
    }
    uint64_t *index = table_at(&scan->group_index, key);
    if (!*index) {
        scan->groups = grow(scan->groups, scan->group_count, sizeof *scan->groups);
        scan->groups[scan->group_count] = (struct group){.kernels = text_new(scan->arena)};
        image_read(image, UNPACK_LIMIT, &scan->groups[scan->group_count].image);
        *index = ++scan->group_count;
    }
    return &scan->groups[*index - 1];
}

static void add_kernels(struct group *group, const struct symbol_list *symbols) {
    for (const char *name = NULL; (name = symbols_next(symbols, name));)
        if (symbol_kind(name) == SYMBOL_KERNEL)
            text_add(&group->kernels, "%s\n", name);
}

/* A link's result is known by holding kernels that an unlinked container has too. */
static bool match_unlinked(struct walk *walk, const struct symbol_list *symbols) {
    bool matches = false;
    for (const char *name = NULL; (name = symbols_next(symbols, name));) {
        if (walk->is_unlinked)
            table_add(&walk->unlinked_kernels, hash_string(0, name));
        else
            matches |= table_get(&walk->unlinked_kernels, hash_string(0, name)) > 0;
    }
    return matches;
}

/* False if its entries do not fill it, which outside CUDA's own sections means that it is not a
 * container. */
static bool add_container(struct walk *walk, struct bytes container) {
    struct scan *scan = walk->scan;
    struct fatbin_cursor cursor = fatbin_entries(container);
    struct symbol_list symbols = {0};
    uint64_t key = walk->is_unlinked;
    struct fatbin_entry largest = {0};
    for (struct fatbin_entry entry; fatbin_next_entry(&cursor, &entry);) {
        key = hash_word(hash_bytes(key, &entry.target, sizeof entry.target), entry.version);
        largest = entry.unpacked_size >= largest.unpacked_size ? entry : largest;
        drop_pages_before(walk, cursor.rest.data ? cursor.rest.data : container.data);
    }
    if (cursor.damaged || !largest.unpacked_size)
        return !cursor.damaged;
    bool may_be_linked = walk->is_unlinked || walk->unlinked_kernels.count;
    if (largest.unpacked_size <= LARGEST_EMPTY || scan->wants_kernels || may_be_linked)
        image_list_symbols(container, largest.target.arch,
                           scan->wants_kernels ? IMAGE_UNPACK_LIMIT : UNPACK_LIMIT, &symbols);
    if (symbols.size || !symbols.complete || largest.unpacked_size > LARGEST_EMPTY) {
        /* One that is too large to unpack is treated as the link's result, which is the largest. */
        bool is_link_result = may_be_linked &&
                              (match_unlinked(walk, &symbols) || !symbols.complete) &&
                              !walk->is_unlinked;
        struct group *group = group_for(scan, hash_word(key, is_link_result), container);
        group->containers++;
        group->is_unlinked = walk->is_unlinked;
        group->is_link_result = is_link_result;
        if (scan->wants_kernels)
            add_kernels(group, &symbols);
    }
    symbols_free(&symbols);
    return true;
}

/* Containers back to back, as in .nv_fatbin. */
static void add_containers(struct walk *walk, struct bytes rest) {
    while (rest.size && !walk->scan->error) {
        struct bytes container = bytes_slice(rest, 0, fatbin_length(rest));
        if (!u64_at(rest, 0))
            container = bytes_slice(rest, 0, MIN(rest.size, sizeof(uint64_t)));
        else if (u32_at(rest, 0) == FATBIN_MAGIC && !container.size)
            walk->scan->error = "is truncated: a fatbin's header describes more data than there is";
        else if (u32_at(rest, 0) != FATBIN_MAGIC || !add_container(walk, container))
            walk->scan->error = "is damaged: a fatbin's headers do not describe its contents";
        rest = bytes_from(rest, container.size);
    }
}

/* cuFFT and others keep containers in plain data, 8-aligned, where cuobjdump does not look. */
static void search(struct walk *walk, struct bytes data) {
    uint64_t words[8 * KIB];
    size_t wanted = sizeof words;
    for (size_t at = 0; at + FATBIN_HEADER_SIZE <= data.size;) {
        ssize_t length = pread(walk->descriptor, words, MIN(wanted, data.size - at),
                               data.data + at - walk->file.data);
        size_t count = length > 0 ? (size_t)length / sizeof *words : 0;
        size_t i = 0;
        if (!count)
            return;
        while (i < count && words[i] != FATBIN_SIGNATURE)
            i++;
        at += i * sizeof *words;
        /* The next one usually follows closely. */
        wanted = i < count ? 256 : sizeof words;
        if (i == count)
            continue;
        struct bytes rest = bytes_from(data, at);
        struct bytes container = bytes_slice(rest, 0, fatbin_length(rest));
        at += container.size && add_container(walk, container) ? (container.size + 7) / 8 * 8
                                                               : sizeof *words;
    }
}

static void add_image(struct scan *scan, struct bytes file) {
    struct group *group = group_for(scan, hash_word(scan->group_count, (uintptr_t)file.data), file);
    struct image *image = &group->image;
    struct symbol_list symbols;
    group->containers = 1;
    scan->has_byte_order_mark = image->damage == DAMAGE_BYTE_ORDER_MARK;
    if (scan->has_byte_order_mark)
        image->damage = DAMAGE_NONE;
    if (image->damage)
        scan->error = image->damage == DAMAGE_CUT_SHORT
                          ? "is truncated: its headers describe more data than there is"
                      : image->damage == DAMAGE_NO_TARGET
                          ? "is PTX with no .target directive"
                          : "is damaged: its headers do not describe its contents";
    else if (image->format == IMAGE_TILE_IR)
        image_add_target(image, (struct target){.kind = TARGET_UNKNOWN});
    else if (!image->target_count)
        scan->error = file.size ? "is not a cubin, a fatbin or PTX" : "is empty";
    if (!scan->wants_kernels)
        return;
    image_list_symbols(file, 0, IMAGE_UNPACK_LIMIT, &symbols);
    add_kernels(group, &symbols);
    symbols_free(&symbols);
}

static void add_elf(struct walk *walk, struct bytes elf) {
    static const char unlinked_name[] = "__nv_relfatbin";
    if (elf_machine(elf) == ELF_MACHINE_CUDA) {
        add_image(walk->scan, elf);
        return;
    }
    if (u8_at(elf, EI_CLASS) == ELFCLASS32)
        return;
    if (elf_length(elf) > elf.size || u8_at(elf, EI_CLASS) != ELFCLASS64) {
        walk->scan->error = "is truncated or damaged: its headers describe more data than there is";
        return;
    }
    walk->scan->needs_pytorch |= elf_needs(elf, "libtorch") || elf_needs(elf, "libc10");
    walk->is_unlinked = u16_at(elf, offsetof(Elf64_Ehdr, e_type)) != ET_REL;
    add_containers(walk, elf_section_named(elf, unlinked_name));
    walk->is_unlinked = false;
    if (!elf_section_count(elf))
        search(walk, elf);
    for (size_t i = 0, count = elf_section_count(elf); i < count; i++) {
        struct elf_section section = elf_section(elf, i);
        bool is_data = section.type == SHT_PROGBITS &&
                       (section.flags & (SHF_ALLOC | SHF_EXECINSTR)) == SHF_ALLOC &&
                       !starts_with(section.name, ".eh_frame") &&
                       !starts_with(section.name, ".gcc_except");
        if (equals(section.name, ".nv_fatbin"))
            add_containers(walk, section.data);
        else if (is_data && !equals(section.name, unlinked_name))
            search(walk, bytes_from(section.data, -section.offset % sizeof(uint64_t)));
    }
}

static void add_archive(struct walk *walk) {
    if (!bytes_start_with(walk->file, ARMAG))
        walk->scan->error = "is a thin archive, which only names its members; inspect those";
    for (size_t at = SARMAG; at < walk->file.size && !walk->scan->error;) {
        struct ar_hdr header = {0};
        struct bytes bytes = bytes_slice(walk->file, at, sizeof header);
        if (bytes.size)
            memcpy(&header, bytes.data, sizeof header);
        uint64_t size =
            header.ar_fmag[0] == ARFMAG[0] ? strtoull(header.ar_size, NULL, 10) : UINT64_MAX;
        struct bytes member = bytes_slice(walk->file, at + sizeof header, size);
        if (member.size != size)
            walk->scan->error = "is truncated or damaged: a member does not fit in the archive";
        else if (elf_is(member))
            add_elf(walk, member);
        at += sizeof header + member.size + member.size % 2;
        drop_pages_before(walk, bytes.data);
    }
}

void scan_file(struct scan *scan, int descriptor, struct bytes file) {
    struct walk walk = {scan, descriptor, file, file.data, false, {0}};
    if (elf_is(file))
        add_elf(&walk, file);
    else if (is_static_library(file))
        add_archive(&walk);
    else if (u32_at(file, 0) == FATBIN_MAGIC)
        add_containers(&walk, file);
    else
        add_image(scan, file);
    table_free(&walk.unlinked_kernels);
}

void scan_free(struct scan *scan) {
    free(scan->groups);
    table_free(&scan->group_index);
}
