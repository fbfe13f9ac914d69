/* Takes the shim out of a running process and puts it back, so that a PyTorch step can alternate.
 * It finds every pointer to a wrapper in the other libraries' data, and swaps it for the real one.
 */
#include <dlfcn.h>
#include <link.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static struct swap {
    void *values[2]; /* the real function, and its wrapper */
    void **place;
} known[8192], swaps[65536];
static size_t known_count, swap_count;

static void learn(void *real, void *wrapper) {
    if (real && wrapper && real != wrapper)
        known[known_count++] = (struct swap){{real, wrapper}, NULL};
}

/* `library` is the driver, or the runtime, whose symbol version is its name. */
void learn_function(const char *library, const char *name) {
    void *(*bare_dlsym)(void *, const char *) = dlsym(dlopen("libc.so.6", RTLD_NOW), "dlsym");
    void *handle = dlopen(library, RTLD_NOW | RTLD_NOLOAD);
    const char *version = strstr(library, "cudart") ? library : "GPUSHIM_DRIVER";
    learn(bare_dlsym(handle, name), dlsym(handle, name));
    learn(bare_dlsym(handle, name), dlvsym(RTLD_DEFAULT, name, version));
}

/* The shim's hook for PyTorch's tensors has no name, so it is taken from the slot that it fills. */
int learn_tensor_hook(void) {
    static const char name[] = "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE";
    void *handle = dlopen("libc10_cuda.so", RTLD_NOW | RTLD_NOLOAD);
    struct link_map *library;
    uintptr_t tables[DT_NUM] = {0};
    size_t before = known_count;
    dlinfo(handle, RTLD_DI_LINKMAP, &library);
    for (const ElfW(Dyn) *entry = library->l_ld; entry->d_tag; entry++)
        if (entry->d_tag < DT_NUM)
            tables[entry->d_tag] = entry->d_un.d_ptr;
    const ElfW(Rela) *slots = (void *)tables[DT_JMPREL];
    const ElfW(Sym) *symbols = (void *)tables[DT_SYMTAB];
    for (size_t i = 0; i < tables[DT_PLTRELSZ] / sizeof *slots; i++)
        if (!strcmp((char *)tables[DT_STRTAB] + symbols[ELF64_R_SYM(slots[i].r_info)].st_name,
                    name))
            learn(dlsym(handle, name), *(void **)(library->l_addr + slots[i].r_offset));
    return known_count > before;
}

static int by_wrapper(const void *left, const void *right) {
    const void *a = ((const struct swap *)left)->values[1];
    const void *b = ((const struct swap *)right)->values[1];
    return (a > b) - (a < b);
}

static void search(void **start, void **end) {
    uintptr_t page = (uintptr_t)getpagesize();
    for (void **place = start; place < end; place++) {
        if (*place < known[0].values[1] || *place > known[known_count - 1].values[1])
            continue;
        const struct swap *match = bsearch(&(struct swap){{NULL, *place}, NULL}, known, known_count,
                                           sizeof *known, by_wrapper);
        if (match &&
            !mprotect((void *)((uintptr_t)place / page * page), page, PROT_READ | PROT_WRITE))
            swaps[swap_count++] = (struct swap){{match->values[0], *place}, place};
    }
}

static int search_object(struct dl_phdr_info *object, size_t size, void *unused) {
    if (strstr(object->dlpi_name, "gpushim") || strstr(object->dlpi_name, "unhook"))
        return 0;
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum;
         part++) {
        void **start = (void **)((object->dlpi_addr + part->p_vaddr + 7) / 8 * 8);
        if (part->p_type == PT_LOAD && part->p_flags & PF_W && part->p_memsz >= 16)
            search(start, start + part->p_memsz / sizeof *start - 1);
    }
    return 0;
}

size_t find_wrappers(void) {
    qsort(known, known_count, sizeof *known, by_wrapper);
    dl_iterate_phdr(search_object, NULL);
    return swap_count;
}

void use_wrappers(int wrapped) {
    for (size_t i = 0; i < swap_count; i++)
        *swaps[i].place = swaps[i].values[wrapped];
}
