/* What a piece of GPU code was built for. The readers validate everything, and
 * keep no pointer into their input. */
#pragma once

#include "base/bytes.h"

#define IMAGE_MAX_TARGETS 48
/* No compressed entry is unpacked beyond this. The largest seen in NVIDIA's libraries is 134 MB. */
#define IMAGE_UNPACK_LIMIT (256 * MIB)
#define SYMBOL_LIST_LIMIT (4 * MIB)

enum image_format {
    IMAGE_UNREADABLE, /* nothing is known about it */
    IMAGE_FATBIN,
    IMAGE_CUBIN,
    IMAGE_PTX,
    IMAGE_TILE_IR,
    IMAGE_EMPTY,
    IMAGE_HOST_ELF,
    IMAGE_CUDA_SOURCE,
    IMAGE_TEXT,
    IMAGE_BINARY,
};

enum image_damage {
    DAMAGE_NONE,
    DAMAGE_CUT_SHORT,
    DAMAGE_HEADERS,
    DAMAGE_BYTE_ORDER_MARK,
    DAMAGE_NO_TARGET,
};

enum target_kind {
    TARGET_CUBIN,
    TARGET_PTX,
    TARGET_LTO_IR,
    TARGET_UNKNOWN,
};

enum codec {
    CODEC_NONE,
    CODEC_LZ4,
    CODEC_ZSTD,
    CODEC_UNKNOWN,
};

/* Throughout gpushim, arch 86 is sm_86, PTX version 84 is 8.4 and CUDA version 12040 is 12.4. */
struct target {
    uint16_t arch;
    uint16_t ptx_version;
    uint8_t kind;  /* enum target_kind */
    uint8_t codec; /* enum codec */
    char suffix;   /* 'a', 'f' or 0 */
    bool unlinked; /* -rdc code from before the device link; the driver links it on demand */
};

struct image {
    enum image_format format;
    enum image_damage damage;
    int toolkit;           /* the CUDA version that built it, or 0 */
    bool toolkit_inferred; /* from the PTX version, so a later toolkit may have built it */
    bool separately_compiled;
    int target_count;
    struct target targets[IMAGE_MAX_TARGETS]; /* machine code first, then by arch */
};

enum symbol_kind {
    SYMBOL_KERNEL = 'k',
    SYMBOL_VARIABLE = 'v',
};

/* Names back to back, each as its kind, the name and a NUL. Free it with symbols_free. */
struct symbol_list {
    char *data;
    size_t size, capacity;
    bool complete; /* a name that is not listed is not in the image */
};

/* Keeps the order and drops duplicates. A full list ends in a TARGET_UNKNOWN. */
void image_add_target(struct image *image, struct target target);

void symbols_add(struct symbol_list *symbols, enum symbol_kind kind, const char *name,
                 size_t length);
/* The name after `previous`, or the first for NULL; NULL at the end. */
const char *symbols_next(const struct symbol_list *symbols, const char *previous);
enum symbol_kind symbol_kind(const char *listed_name);
bool symbols_contain(const struct symbol_list *symbols, const char *name);
size_t symbols_count(const struct symbol_list *symbols, enum symbol_kind kind);
/* An exact-size copy; empty and incomplete if there is no memory for it. */
struct symbol_list symbols_copy(const struct symbol_list *symbols);
void symbols_free(struct symbol_list *symbols);
