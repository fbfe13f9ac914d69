#include "diagnose/describe.h"
#include "image/versions.h"

enum {
    MOST_LISTED_KERNELS = 3,
};

const char *target_name(struct arena *arena, const struct target *target) {
    return format(arena, "sm_%d%.1s", target->arch, &target->suffix);
}

const char *image_subject(struct arena *arena, const struct facts *facts) {
    if (facts->symbol)
        return format(arena, "%s %s", facts->symbol_is_variable ? "variable" : "kernel",
                      quoted_symbol(arena, facts->symbol));
    if (!facts->image.path)
        return "the image";
    const char *name = file_name(facts->image.path);
    return facts->image.is_file ? name : format(arena, "an image in %s", name);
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

static const char *reason(struct arena *arena, const struct facts *facts, int index) {
    const struct image_facts *found = &facts->image;
    const struct target *target = &found->image.targets[index];
    switch (found->verdict.fits[index]) {
    case FIT_YES:
        return "fits";
    case FIT_UNPROMISED:
        return "not promised to run across Tegra and other chips";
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
        return format(arena, "it fits, but %s makes the driver ignore it",
                      facts->force_jit_variable);
    case FIT_JIT_DISABLED:
        return format(arena, "it fits, but %s forbids compiling it", facts->disable_jit_variable);
    case FIT_OUTRANKED:
        return "it fits, but the driver tries only the closest target";
    default:
        return "gpushim cannot read this entry";
    }
}

void target_fields_json(struct text *json, const struct target *target) {
    static const char kinds[][8] = {"cubin", "ptx", "lto-ir", "unknown"};
    json_text(json, "target", target_name(json->arena, target));
    json_text(json, "kind", kinds[target->kind]);
    if (target->kind == TARGET_PTX)
        json_text(json, "ptx_version", dotted(json->arena, target->ptx_version));
}

static void describe_targets(struct finding *finding, const struct facts *facts) {
    struct arena *arena = finding->arena;
    struct text *json = &finding->evidence;
    const struct image *image = &facts->image.image;
    int name_width = 0;
    int kind_width = 0;
    for (int i = 0; i < image->target_count; i++) {
        name_width = MAX(name_width, (int)strlen(target_name(arena, &image->targets[i])));
        kind_width = MAX(kind_width, (int)strlen(kind_text(arena, &image->targets[i])));
    }
    json_open(json, "targets", '[');
    for (int i = 0; facts->image.machine.arch && i < image->target_count; i++) {
        const struct target *target = &image->targets[i];
        enum fit fit = facts->image.verdict.fits[i];
        bool plain = fit == FIT_YES || fit == FIT_UNKNOWN_KIND || fit == FIT_UNPROMISED;
        finding_row(finding, "", "  %-*s  %-*s  %s%s", name_width, target_name(arena, target),
                    kind_width, kind_text(arena, target),
                    plain ? "" : "no: ", reason(arena, facts, i));
        json_open(json, NULL, '{');
        target_fields_json(json, target);
        json_bool(json, "unlinked", target->unlinked);
        json_bool(json, "fits", fit == FIT_YES);
        json_text(json, "reason", reason(arena, facts, i));
        json_close(json, '}');
    }
    json_close(json, ']');
    if (image->format == IMAGE_FATBIN && !image->target_count && !image->damage)
        finding_row(finding, "", "  no targets at all");
}

/* For when the failing call names no kernel. */
static void list_kernels(struct finding *finding, const struct symbol_list *symbols) {
    struct text list = text_new(finding->arena);
    size_t count = 0;
    json_open(&finding->evidence, "kernels", '[');
    for (const char *name = NULL; (name = symbols_next(symbols, name));) {
        if (symbol_kind(name) != SYMBOL_KERNEL || count++ >= MOST_LISTED_KERNELS)
            continue;
        text_join(&list, ", ", quoted_symbol(finding->arena, name));
        json_text(&finding->evidence, NULL, name);
    }
    json_close(&finding->evidence, ']');
    if (count > MOST_LISTED_KERNELS)
        text_add(&list, " and %zu more", count - MOST_LISTED_KERNELS);
    if (count)
        finding_row(finding, "holds", "%s", list.data);
}

void describe_image(struct finding *finding, const struct facts *facts) {
    struct arena *arena = finding->arena;
    struct text *json = &finding->evidence;
    const struct image_facts *found = &facts->image;
    const struct image *image = &found->image;
    const char *toolkit = image->toolkit ? cuda_version_text(arena, image->toolkit) : NULL;

    struct text text = text_new(arena);
    if (found->path)
        text_add(&text, "%s", found->path);
    else
        text_add(&text, "%s in memory", format_name(image->format));
    if (!found->from_runtime && found->loaded.call)
        text_add(&text, ", %s%s", found->left_out_of_link ? "added to a link" : "loaded",
                 place_text(arena, facts, &found->loaded));
    if (toolkit)
        text_add(&text, ", built with CUDA %s%s", toolkit,
                 image->toolkit_inferred ? " or later" : "");
    if (image->separately_compiled)
        text_add(&text, " and -rdc");
    finding_row(finding, "code", "%s", text.data);
    finding->library = found->path;

    json_open(json, "image", '{');
    json_text(json, "path", found->path);
    json_text(json, "format", format_name(image->format));
    json_text(json, "toolkit", toolkit);
    json_bool(json, "rdc", image->separately_compiled);
    if (!found->from_runtime)
        place_json(json, "loaded", &found->loaded);
    describe_targets(finding, facts);
    if (!facts->symbol)
        list_kernels(finding, &found->symbols);
    json_close(json, '}');
}
