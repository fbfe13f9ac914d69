/* An image as evidence. */
#include "base/demangle.h"
#include "evidence/inquiry/code.h"
#include "evidence/inquiry/gpu.h"
#include "evidence/places/place.h"
#include "image/versions.h"

enum {
    MOST_LISTED_KERNELS = 3,
    WIDEST_KERNEL_LIST = 80,
};

const char *target_name(struct arena *arena, const struct target *target) {
    return format(arena, "sm_%d%.1s", target->arch, &target->suffix);
}

const char *code_subject(struct arena *arena, const struct code_facts *code) {
    if (code->symbol)
        return format(arena, "%s %s", code->symbol_is_variable ? "variable" : "kernel",
                      quoted_symbol(arena, code->symbol));
    if (!code->path)
        return "the image";
    return code->is_file ? file_name(code->path)
                         : format(arena, "an image in %s", file_name(code->path));
}

static const char *format_name(enum image_format image_format) {
    switch (image_format) {
    case IMAGE_FATBIN:
        return "fatbin";
    case IMAGE_CUBIN:
        return "cubin";
    case IMAGE_PTX:
        return "PTX";
    default:
        return "data";
    }
}

static const char *kind_text(struct arena *arena, const struct target *target) {
    const char *kind = target->kind == TARGET_CUBIN    ? "machine code"
                       : target->kind == TARGET_LTO_IR ? "LTO-IR"
                       : target->kind == TARGET_PTX
                           ? format(arena, "PTX %s", dotted(arena, target->ptx_version))
                           : "unknown kind";
    return target->unlinked ? format(arena, "%s, unlinked", kind) : kind;
}

static const char *arch_reason(struct arena *arena, const struct target *target) {
    const char *first = dotted(arena, target->arch);
    int last = last_arch_of_major(target->arch);
    if (target->kind == TARGET_PTX && !target->suffix)
        return format(arena, "needs %s or newer", first);
    if (target->suffix == 'a')
        return format(arena, "an `a` target runs on exactly %s", first);
    const char *range =
        last == target->arch ? first : format(arena, "%s to %s", first, dotted(arena, last));
    return format(arena, "%sruns on %s only", target->suffix ? "an `f` target " : "", range);
}

static const char *reason(struct arena *arena, const struct code_facts *found, int index) {
    const struct target *target = &found->image.targets[index];
    switch (found->verdict.fits[index]) {
    case FIT_YES:
        return "fits";
    case FIT_UNPROMISED:
        return "not guaranteed to run across Tegra and other chips";
    case FIT_WRONG_ARCH:
        return arch_reason(arena, target);
    case FIT_NOT_LOADABLE:
        return "input for the linker, which cannot be loaded";
    case FIT_PTX_TOO_NEW:
        return format(arena, "the driver compiles PTX up to %s",
                      dotted(arena, ptx_ceiling(found->machine.driver)));
    case FIT_TOOLKIT_TOO_NEW:
        return format(arena, "needs a CUDA %d driver", found->image.toolkit / 1000);
    case FIT_CODEC_TOO_NEW:
        return "compressed with zstd, which needs a CUDA 12.4 driver";
    case FIT_JIT_FORCED:
        return format(arena, "it is compatible, but %s makes the driver ignore it",
                      found->force_jit_variable);
    case FIT_JIT_DISABLED:
        return format(arena, "it is compatible, but %s forbids compiling it",
                      found->disable_jit_variable);
    case FIT_OUTRANKED:
        return "it is compatible, but the driver tries only the closest target";
    default:
        return "gpushim cannot read this entry";
    }
}

struct value *target_value(struct arena *arena, const struct target *target) {
    static const char kinds[][8] = {"cubin", "ptx", "lto-ir", "unknown"};
    struct value *value = value_object(arena);
    value_set_text(value, "target", target_name(arena, target));
    value_set_text(value, "kind", kinds[target->kind]);
    if (target->kind == TARGET_PTX)
        value_set_text(value, "ptx_version", dotted(arena, target->ptx_version));
    return value;
}

static void add_targets(struct finding *finding, struct value *list,
                        const struct code_facts *code) {
    struct arena *arena = finding->arena;
    const struct image *image = &code->image;
    int name_width = 0;
    int kind_width = 0;
    for (int i = 0; i < image->target_count; i++) {
        name_width = MAX(name_width, (int)strlen(target_name(arena, &image->targets[i])));
        kind_width = MAX(kind_width, (int)strlen(kind_text(arena, &image->targets[i])));
    }
    for (int i = 0; code->machine.arch && i < image->target_count; i++) {
        const struct target *target = &image->targets[i];
        enum fit fit = code->verdict.fits[i];
        bool plain = fit == FIT_YES || fit == FIT_UNKNOWN_KIND || fit == FIT_UNPROMISED;
        struct value *item = target_value(arena, target);
        value_set_bool(item, "unlinked", target->unlinked);
        value_set_bool(item, "fits", fit == FIT_YES);
        value_set_text(item, "reason", reason(arena, code, i));
        finding_add_item(finding, list, item, "code", "%-*s  %-*s  %s%s", name_width,
                         target_name(arena, target), kind_width, kind_text(arena, target),
                         plain ? "" : "no: ", reason(arena, code, i));
    }
    if (image->format == IMAGE_FATBIN && !image->target_count && !image->damage)
        finding_add_item(finding, NULL, NULL, "code", "no targets at all");
}

/* For when the failing call names no kernel. */
static void add_kernels(struct finding *finding, struct value *list,
                        const struct symbol_list *symbols) {
    struct text names = text_new(finding->arena);
    size_t count = 0;
    size_t shown = 0;
    for (const char *name = NULL; (name = symbols_next(symbols, name));) {
        if (symbol_kind(name) != SYMBOL_KERNEL || count++ >= MOST_LISTED_KERNELS)
            continue;
        const char *text = quoted_symbol(finding->arena, name);
        if (!shown || names.length + strlen(text) <= WIDEST_KERNEL_LIST) {
            text_join(&names, ", ", text);
            shown++;
        }
        value_append(list, value_text(finding->arena, name));
    }
    if (count > shown)
        text_add(&names, " and %zu more", count - shown);
    if (count)
        finding_note(finding, "holds", "%s", names.data);
}

void add_image(struct finding *finding, const struct code_facts *code) {
    struct arena *arena = finding->arena;
    const struct image *image = &code->image;
    const char *toolkit = image->toolkit ? cuda_version_text(arena, image->toolkit) : NULL;
    struct place loaded = place_of(arena, code->from_runtime ? (struct origin){0} : code->loaded);

    struct text text = text_new(arena);
    if (code->path)
        text_add(&text, "%s", code->path);
    else
        text_add(&text, "%s in memory", format_name(image->format));
    if (loaded.call)
        text_add(&text, ", %s%s", code->left_out_of_link ? "added to a link" : "loaded",
                 at_text(finding, loaded));
    if (toolkit)
        text_add(&text, ", built with CUDA %s%s", toolkit,
                 image->toolkit_inferred ? " or later" : "");
    if (image->separately_compiled)
        text_add(&text, " and -rdc");

    struct value *value = value_object(arena);
    value_set_text(value, "path", code->path);
    value_set_text(value, "format", format_name(image->format));
    value_set_text(value, "toolkit", toolkit);
    value_set_bool(value, "rdc", image->separately_compiled);
    value_set(value, "loaded", place_value(arena, loaded));
    finding_add(finding, "image", value, "code", "%s", text.data);
    finding->library = code->path;
    add_targets(finding, value_set(value, "targets", value_array(arena)), code);
    if (!code->symbol)
        add_kernels(finding, value_set(value, "kernels", value_array(arena)), &code->symbols);
}

void cause_of_image(struct finding *finding, const struct code_facts *code) {
    finding_cause(finding, "%s on %d", code->path ? file_name(code->path) : "", code->machine.arch);
    for (int i = 0; i < code->image.target_count; i++)
        finding_cause(finding, "%s %d", target_name(finding->arena, &code->image.targets[i]),
                      code->image.targets[i].kind);
}
