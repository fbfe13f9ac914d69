#include "system/loader/loaded.h"

#include <link.h>

struct search {
    uintptr_t address;
    struct loaded_segment *found;
    struct arena *arena; /* for a copy of the name; may be NULL */
};

static int match_address(struct dl_phdr_info *object, size_t size, void *context) {
    struct search *search = context;
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *header = &object->dlpi_phdr[i];
        uintptr_t start = object->dlpi_addr + header->p_vaddr;
        if (header->p_type == PT_LOAD && search->address - start < header->p_memsz) {
            const char *name =
                search->arena ? copy_string(search->arena, object->dlpi_name) : object->dlpi_name;
            *search->found =
                (struct loaded_segment){name, object->dlpi_addr, start, start + header->p_memsz,
                                        (header->p_flags & PF_W) != 0};
            return 1;
        }
    }
    return 0;
}

bool loaded_find(uintptr_t address, struct loaded_segment *segment) {
    return loaded_find_racing(NULL, address, segment);
}

bool loaded_find_racing(struct arena *arena, uintptr_t address, struct loaded_segment *segment) {
    return dl_iterate_phdr(match_address, &(struct search){address, segment, arena}) != 0;
}

struct held_work {
    void (*work)(void *context);
    void *context;
};

static int do_held_work(struct dl_phdr_info *object, size_t size, void *context) {
    const struct held_work *held = context;
    held->work(held->context);
    return 1;
}

/* dl_iterate_phdr holds the recursive lock under which dlclose unmaps. */
void loaded_hold(void (*work)(void *context), void *context) {
    dl_iterate_phdr(do_held_work, &(struct held_work){work, context});
}

struct tally {
    const char *prefix;
    uintptr_t *addresses;
    int capacity, count;
};

static int match_name(struct dl_phdr_info *object, size_t size, void *context) {
    struct tally *tally = context;
    if (!starts_with(file_name(object->dlpi_name), tally->prefix))
        return 0;
    for (int i = 0; i < object->dlpi_phnum && tally->count < tally->capacity; i++)
        if (object->dlpi_phdr[i].p_type == PT_LOAD)
            tally->addresses[tally->count] = object->dlpi_addr + object->dlpi_phdr[i].p_vaddr;
    tally->count++;
    return 0;
}

int loaded_named(const char *prefix, uintptr_t *addresses, int capacity) {
    struct tally tally = {prefix, addresses, capacity, 0};
    dl_iterate_phdr(match_name, &tally);
    return tally.count;
}

static int read_unload_count(struct dl_phdr_info *object, size_t size, void *count) {
    *(uint64_t *)count = object->dlpi_subs;
    return 1;
}

uint64_t loaded_unload_count(void) {
    uint64_t count = 0;
    dl_iterate_phdr(read_unload_count, &count);
    return count;
}
