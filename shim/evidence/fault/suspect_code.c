#include "evidence/fault/suspect_code.h"

#include <stdlib.h>

#include "image/elf.h"
#include "image/reader.h"
#include "record/resources/images.h"
#include "system/os/file.h"

/* Each container is unpacked to list its kernels, so a larger library is not searched. */
#define MOST_CONTAINERS 256

/* Nothing if several containers have the kernel: static kernels of one name may differ. */
static struct bytes sole_container(struct bytes rest, const char *kernel, int arch) {
    struct bytes found = {0};
    int opened = 0;
    for (struct bytes container; (container = fatbin_next_container(&rest)).size;) {
        struct symbol_list symbols;
        image_list_symbols(container, arch, IMAGE_UNPACK_LIMIT, &symbols);
        bool has_it = symbols_contain(&symbols, kernel);
        symbols_free(&symbols);
        if ((has_it && found.size) || ++opened > MOST_CONTAINERS)
            return (struct bytes){0};
        found = has_it ? container : found;
    }
    return found;
}

/* Runtime 11 loads images by no public call, so look in the file that launched the kernel. */
static struct fatbin_payload code_in_launcher(const struct suspect *suspect, int arch) {
    const struct object *launcher = site_calling_object(suspect->launched.site);
    struct bytes file;
    if (!launcher || file_identity(launcher->path) != launcher->identity ||
        !file_map(launcher->path, &file))
        return (struct fatbin_payload){0};
    struct bytes container =
        sole_container(elf_section_named(file, ".nv_fatbin"), suspect->name, arch);
    struct fatbin_payload code = fatbin_code_for(container, arch, IMAGE_UNPACK_LIMIT);
    if (code.bytes.size && !code.owned) {
        code.owned = malloc(code.bytes.size);
        code.bytes = code.owned
                         ? (struct bytes){memcpy(code.owned, code.bytes.data, code.bytes.size),
                                          code.bytes.size}
                         : (struct bytes){0};
    }
    file_unmap(file);
    return code;
}

struct fatbin_payload suspect_code(const struct suspect *suspect, int arch) {
    return suspect->image || !suspect->name ? images_code(suspect->image, arch, IMAGE_UNPACK_LIMIT)
                                            : code_in_launcher(suspect, arch);
}
