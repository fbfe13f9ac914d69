#include "evidence/memory/host_symbols.h"

#include <elf.h>

#include "base/demangle.h"
#include "image/elf.h"
#include "image/fatbin.h"
#include "image/reader.h"
#include "record/places/objects.h"
#include "system/driver/driver.h"
#include "system/os/file.h"

enum {
    MOST_CONTAINERS = 256,
};

/* nvcc makes the host shadow static, so it is mangled differently than the GPU's own. */
static bool gpu_code_has_variable(struct arena *arena, struct bytes file, const char *symbol) {
    struct bytes rest = elf_section_named(file, ".nv_fatbin");
    const char *wanted = demangle(arena, symbol);
    bool has = false;
    struct bytes container;
    for (int i = 0; !has && i < MOST_CONTAINERS && (container = fatbin_next_container(&rest)).size;
         i++) {
        struct symbol_list symbols;
        image_list_symbols(container, driver_current_arch(), IMAGE_UNPACK_LIMIT, &symbols);
        for (const char *name = NULL; !has && (name = symbols_next(&symbols, name));) {
            struct arena scratch = *arena;
            has = symbol_kind(name) == SYMBOL_VARIABLE && equals(demangle(&scratch, name), wanted);
        }
        symbols_free(&symbols);
    }
    return has;
}

static struct host_symbol find(struct arena *arena, word start, size_t size, const char *prefix) {
    struct location location = objects_locate(start);
    location = location.object ? location : objects_locate(start + size - 1);
    const struct object *object = objects_get(location);
    struct host_symbol found = {0};
    struct bytes file;
    if (!object || file_identity(object->path) != object->identity ||
        !file_map(object->path, &file))
        return found;
    struct elf_symbol_table table = elf_symbol_table(file, ".symtab");
    table = table.count ? table : elf_symbol_table(file, ".dynsym");
    for (size_t i = 0; i < table.count && !found.name; i++) {
        struct elf_symbol symbol = elf_symbol(&table, i);
        const char *name = string_at(table.names, symbol.name);
        word address = object->base + symbol.address;
        if (!symbol.section || address >= start + size || address + symbol.size <= start ||
            (symbol.type != STT_OBJECT && symbol.type != STT_FUNC) || !starts_with(name, prefix))
            continue;
        found = (struct host_symbol){copy_string(arena, name), symbol.size, symbol.type == STT_FUNC,
                                     symbol.type == STT_OBJECT && !*prefix &&
                                         gpu_code_has_variable(arena, file, name)};
    }
    file_unmap(file);
    return found;
}

struct host_symbol host_symbol_at(struct arena *arena, word address) {
    return find(arena, address, 1, "");
}

const char *virtual_table_in(struct arena *arena, word start, size_t size) {
    return find(arena, start, size, "_ZTV").name;
}
