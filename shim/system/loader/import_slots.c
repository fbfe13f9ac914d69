#include "system/loader/import_slots.h"

#include <sys/mman.h>
#include <unistd.h>

#include "system/loader/dynamic_symbols.h"

bool object_holds(const struct dl_phdr_info *object, word address) {
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum;
         part++)
        if (part->p_type == PT_LOAD && address - object->dlpi_addr - part->p_vaddr < part->p_memsz)
            return true;
    return false;
}

int imports_protect(const struct dl_phdr_info *object, int protection) {
    word page = (word)getpagesize();
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum;
         part++) {
        word start = object->dlpi_addr + part->p_vaddr;
        if (part->p_type == PT_GNU_RELRO)
            return mprotect((void *)(start & -page),
                            ((start + part->p_memsz) & -page) - (start & -page), protection);
    }
    return 0;
}

void imports_visit(const struct dl_phdr_info *object, enum import_table table,
                   import_visitor *visit, void *context) {
    bool is_called = table == IMPORTS_CALLED;
    const ElfW(Sym) *symbols = dynamic_table(object, DT_SYMTAB);
    const char *names = dynamic_table(object, DT_STRTAB);
    const ElfW(Rela) *all = dynamic_table(object, is_called ? DT_JMPREL : DT_RELA);
    size_t count =
        all ? dynamic_value(object, is_called ? DT_PLTRELSZ : DT_RELASZ) / sizeof *all : 0;
    for (const ElfW(Rela) *each = all; each < all + count; each++) {
        const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(each->r_info)];
        if (symbol != symbols && symbol->st_shndx == SHN_UNDEF)
            visit(object, names + symbol->st_name, (void **)(object->dlpi_addr + each->r_offset),
                  context);
    }
}

struct named_slot {
    uintptr_t slot;
    const char *name;
};

static void name_slot(const struct dl_phdr_info *object, const char *name, void **slot,
                      void *context) {
    struct named_slot *wanted = context;
    wanted->name = (uintptr_t)slot == wanted->slot ? name : wanted->name;
}

static int name_slot_in(struct dl_phdr_info *object, size_t size, void *context) {
    if (!object_holds(object, ((struct named_slot *)context)->slot))
        return 0;
    imports_visit(object, IMPORTS_CALLED, name_slot, context);
    return 1;
}

const char *import_name(uintptr_t slot) {
    struct named_slot wanted = {slot, NULL};
    dl_iterate_phdr(name_slot_in, &wanted);
    return wanted.name;
}

struct replacement {
    word address;
    const struct import_hook *hooks;
    int count, needed;
    unsigned found; /* a bit for each hook */
    bool writes;
};

static void replace_slot(const struct dl_phdr_info *object, const char *name, void **slot,
                         void *context) {
    struct replacement *job = context;
    for (int i = 0; i < job->count; i++) {
        if (!equals(name, job->hooks[i].name))
            continue;
        job->found |= 1U << i;
        if (job->writes)
            __atomic_store_n(slot, job->hooks[i].function, __ATOMIC_RELEASE);
    }
}

static int replace_in(struct dl_phdr_info *object, size_t size, void *context) {
    struct replacement *job = context;
    if (!object_holds(object, job->address))
        return 0;
    imports_visit(object, IMPORTS_CALLED, replace_slot, job);
    if (~job->found & ((1U << job->needed) - 1) || imports_protect(object, PROT_READ | PROT_WRITE))
        return 1;
    job->writes = true;
    imports_visit(object, IMPORTS_CALLED, replace_slot, job);
    imports_protect(object, PROT_READ);
    return 1;
}

bool imports_replace(const void *address, const struct import_hook *hooks, int count, int needed) {
    struct replacement job = {(word)address, hooks, count, .needed = needed};
    dl_iterate_phdr(replace_in, &job);
    return job.writes;
}
