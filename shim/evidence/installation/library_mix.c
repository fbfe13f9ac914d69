#include "evidence/installation/library_mix.h"

#include <elf.h>
#include <glob.h>

#include "evidence/installation/framework.h"
#include "image/imports.h"
#include "system/loader/library_messages.h"
#include "system/loader/loaded.h"
#include "system/loader/releases.h"
#include "system/loader/vendors.h"
#include "system/os/file.h"

static const char *missing_from(struct arena *arena, struct bytes needy, const char *name,
                                const char *provider, const char *message) {
    struct bytes file;
    file_map(provider, &file);
    const char *symbol = copy_string(arena, import_that_is_missing(needy, name, file, message));
    file_unmap(file);
    return symbol;
}

/* Beside the needy file, in the wheels around it, wherever the loader looks, and in toolkits. */
static const char *right_copy(struct arena *arena, const struct dependencies *all,
                              const struct dependency *needy, struct bytes file, const char *name) {
    const char *home = glob_literal(arena, directory_of(arena, needy->file.path));
    struct library_list lists[3] = {[1] = dependencies_search(arena, all, needy, name)};
    libraries_look_in_matches(arena, name, home, &lists[0]);
    libraries_look_in_matches(arena, name, format(arena, "%s/../../*/lib", home), &lists[0]);
    libraries_look_in_matches(arena, name, format(arena, "%s/../../nvidia/*/lib", home), &lists[0]);
    libraries_look_in_matches(arena, name, "/usr/local/cuda*/lib64", &lists[2]);
    for (const struct library_list *list = lists; list < lists + COUNT_OF(lists); list++)
        for (int i = 0; i < list->count; i++)
            if (!missing_from(arena, file, name, list->libraries[i].path, NULL))
                return real_directory_path(arena, list->libraries[i].path);
    return NULL;
}

struct library_mix mix_of_symbols(struct arena *arena, const struct dependencies *all,
                                  const struct dependency *needy, const char *message) {
    struct library_mix mix = {0};
    struct bytes file;
    const char *name;
    file_map(needy->file.path, &file);
    for (size_t i = 0;
         !mix.kind && i < ELF_MOST_NEEDED && (name = elf_dynamic_string(file, DT_NEEDED, i)); i++) {
        const struct dependency *needed =
            is_toolkit_library(name) ? dependencies_find(all, name) : NULL;
        const char *symbol = needed && needed->file.path
                                 ? missing_from(arena, file, name, needed->file.path, message)
                                 : NULL;
        if (symbol)
            mix = (struct library_mix){
                MIX_LACKS_SYMBOL, needy->file.path,
                needed->name,     symbol,
                needed->file,     .right = right_copy(arena, all, needy, file, name)};
    }
    file_unmap(file);
    return mix;
}

/* Two copies of one release have one size, and two releases do not. */
static bool releases_differ(const char *path, const char *other) {
    int64_t size = path ? file_size(path) : -1, other_size = file_size(other);
    return size >= 0 && other_size >= 0 && size != other_size;
}

static struct library_file copy_taken(struct arena *arena, const struct dependencies *all,
                                      const struct dependency *needy, const char *name) {
    const struct dependency *linked = dependencies_find(all, name);
    return linked ? linked->file : dependencies_search(arena, all, needy, name).libraries[0];
}

/* People copy libcublas or libcudnn alone into a directory to get past a "not found". With no part
 * beside `whole` to compare, `whole` is compared with the one of the same name beside the part in
 * use. */
static struct library_mix mix_of_lone_copy(struct arena *arena, const struct dependencies *all,
                                           const struct dependency *whole, const char *soname) {
    const char *numbers = strstr(soname, ".so.");
    const char *first_part = starts_with(soname, "libcublas") ? "libcublasLt"
                             : equals(numbers, ".so.8")       ? "libcudnn_ops_infer"
                                                              : "libcudnn_graph";
    const char *name = format(arena, "%s%s", first_part, numbers);
    struct dependency part = {name, copy_taken(arena, all, whole, name), "", NULL};
    if (!part.file.path)
        return (struct library_mix){0};
    const char *right = format(arena, "%s/%s", directory_of(arena, part.file.path), soname);
    if (!releases_differ(whole->file.path, right))
        return (struct library_mix){0};
    return (struct library_mix){.kind = MIX_OF_LONE_COPY,
                                .needy = part.file.path,
                                .name = soname,
                                .chosen = whole->file,
                                .right = real_directory_path(arena, right)};
}

struct library_mix mix_of_parts(struct arena *arena, const struct dependencies *all,
                                const struct dependency *whole) {
    struct library_mix mix = {0};
    const char *parts = starts_with(whole->name, "libcudnn.so")    ? "libcudnn_*"
                        : starts_with(whole->name, "libcublas.so") ? "libcublasLt"
                                                                   : NULL;
    const char *soname = parts ? library_soname(arena, whole->file.path) : "";
    const char *numbers = strstr(soname, ".so.");
    const char *home = glob_literal(arena, directory_of(arena, whole->file.path));
    glob_t own;
    if (!numbers)
        return mix;
    if (glob(format(arena, "%s/%s%s", home, parts, numbers), 0, NULL, &own))
        return mix_of_lone_copy(arena, all, whole, soname);
    for (size_t i = 0; !mix.kind && i < own.gl_pathc; i++) {
        const char *name = copy_string(arena, file_name(own.gl_pathv[i]));
        struct library_file chosen = copy_taken(arena, all, whole, name);
        if (releases_differ(chosen.path, own.gl_pathv[i]))
            mix = (struct library_mix){
                MIX_OF_PARTS, whole->file.path,
                name,         NULL,
                chosen,       .right = real_directory_path(arena, own.gl_pathv[i])};
    }
    globfree(&own);
    return mix;
}

/* Says whether LD_LIBRARY_PATH led the loader to `path`, which decides the fix. */
static struct library_file how_found(struct arena *arena, const char *path) {
    struct library_list first = {0};
    libraries_look_in(arena, file_name(path), getenv("LD_LIBRARY_PATH"), "LD_LIBRARY_PATH", &first);
    return first.count && file_identity(first.libraries[0].path) == file_identity(path)
               ? first.libraries[0]
               : (struct library_file){path, FOUND_LOADED};
}

struct library_mix mix_of_parts_in_use(struct arena *arena, enum library library,
                                       const void *function) {
    struct loaded_segment copy;
    struct dependencies *all = arena_array(arena, 1, sizeof *all);
    if (!all || !loaded_find((uintptr_t)library_copy_near(library, function), &copy))
        return (struct library_mix){0};
    struct dependency whole = {file_name(copy.name), how_found(arena, copy.name), "", NULL};
    struct library_mix searched = mix_of_parts(arena, all, &whole);
    all->sees_this_process = true;
    struct library_mix in_use = mix_of_parts(arena, all, &whole);
    /* Only the search of paths says why a part was chosen, and may name a part not in use. */
    bool agrees = in_use.kind && equals(in_use.chosen.path, searched.chosen.path) &&
                  equals(in_use.needy, searched.needy);
    return agrees ? searched : in_use;
}

static bool is_older(const char *version, const char *oldest) {
    return version && oldest && strverscmp(version, oldest) < 0;
}

struct library_mix mix_of_old_cudnn(struct arena *arena, const char *plugin,
                                    struct library_file cudnn, const char *version) {
    struct framework_home home = framework_holding(arena, plugin);
    const char *oldest = oldest_cudnn_for_jax(arena, home);
    if (!is_older(version, oldest))
        return (struct library_mix){0};
    const char *name = library_soname(arena, cudnn.path);
    const char *own = format(arena, "%s/nvidia/cudnn/lib/%s", home.site, name);
    bool suits =
        releases_differ(cudnn.path, own) && !is_older(release_of(arena, own).version, oldest);
    return (struct library_mix){.kind = MIX_TOO_OLD,
                                .needy = plugin,
                                .name = name,
                                .chosen = cudnn.found_by ? cudnn : how_found(arena, cudnn.path),
                                .right = suits ? own : NULL,
                                .version = version,
                                .oldest = oldest};
}

/* "FILE: undefined symbol: NAME", or "OTHER: version `V' not found (required by FILE)". */
struct library_mix mix_of_failed_load(struct arena *arena, const char *message) {
    const char *by = strstr(message, "(required by ");
    const char *start = by ? by + strlen("(required by ") : message;
    const char *end = by ? strrchr(start, ')') : strstr(start, ": ");
    struct dependencies *all = end ? arena_array(arena, 1, sizeof *all) : NULL;
    if (!all)
        return (struct library_mix){0};
    all->sees_this_process = true;
    struct library_file needy = {format(arena, "%.*s", (int)(end - start), start), NULL};
    return mix_of_symbols(arena, all, dependencies_add(arena, all, needy), by ? NULL : message);
}

static struct release add_file(struct finding *finding, const char *key, const char *label,
                               const char *path) {
    struct arena *arena = finding->arena;
    struct release release = release_of(arena, path);
    struct value *value = value_object(arena);
    path = real_directory_path(arena, path);
    value_set_text(value, "path", path);
    value_set_text(value, "version", release.version);
    value_set_text(value, "package", release.wheel.name);
    finding_add(finding, key, value, label, "%s (%s)", path, release_text(arena, release));
    return release;
}

static const char *why_chosen(struct arena *arena, const struct library_mix *mix) {
    const char *found_by = mix->chosen.found_by;
    /* The loader keeps no record of whether a RUNPATH, a full path or LD_PRELOAD led there. */
    if (equals(found_by, FOUND_LOADED) && mix->kind == MIX_OF_LONE_COPY)
        return format(arena,
                      "the library's directory has no %s, so the loader took another directory's",
                      library_soname(arena, mix->needy));
    if (mix->kind == MIX_TOO_OLD && !equals(found_by, "LD_LIBRARY_PATH"))
        return "it is the first of that name that is loaded";
    if (equals(found_by, FOUND_LOADED))
        return "a library of that name was loaded already, and the loader uses the first";
    if (equals(found_by, "LD_LIBRARY_PATH"))
        return "its directory is in LD_LIBRARY_PATH, which takes precedence over a library's own "
               "RUNPATH";
    return format(arena, "it is the first of that name that the loader finds, through %s",
                  found_by);
}

static const char *path_with_right_copy(struct arena *arena, const struct library_mix *mix) {
    return format(arena, "LD_LIBRARY_PATH=%s${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}",
                  shell_quote(arena, directory_of(arena, mix->right)));
}

static void add_fixes(struct finding *finding, const struct library_mix *mix,
                      struct release chosen) {
    struct arena *arena = finding->arena;
    const char *found_by = mix->chosen.found_by;
    const char *removal = equals(found_by, "LD_LIBRARY_PATH")
                              ? format(arena, "take %s out of LD_LIBRARY_PATH, and ",
                                       directory_of(arena, mix->chosen.path))
                              : "";
    /* Ahead of the rest of LD_PRELOAD, which may hold the wrong copy. */
    if (mix->right && (equals(found_by, FOUND_LOADED) || equals(found_by, "RPATH"))) {
        finding_fix(finding, "have the right copy loaded first");
        /* LD_PRELOAD splits a path at its spaces, and LD_LIBRARY_PATH does not. */
        if (strchr(mix->right, ' '))
            finding_command(finding, "shell", "export LD_PRELOAD=%s:\"$LD_PRELOAD\" %s",
                            shell_quote(arena, file_name(mix->right)),
                            path_with_right_copy(arena, mix));
        else
            finding_command(finding, "shell", "export LD_PRELOAD=%s:\"$LD_PRELOAD\"",
                            shell_quote(arena, mix->right));
    } else if (mix->right) {
        finding_fix(finding, "put the right copy's directory first");
        finding_command(finding, "shell", "export %s", path_with_right_copy(arena, mix));
    }
    if (chosen.overwritten.name) {
        finding_fix(finding, "restore the file of %s, which another package has overwritten",
                    chosen.overwritten.name);
        finding_command(finding, "pip", "pip install --force-reinstall --no-deps %s",
                        shell_quote(arena, format(arena, "%s==%s", chosen.overwritten.name,
                                                  chosen.overwritten.version)));
    } else if (!mix->right && mix->kind == MIX_TOO_OLD) {
        const char *requirement =
            framework_requirement(arena, framework_holding(arena, mix->needy));
        finding_fix(finding, "%sinstall cuDNN %s or later", removal, mix->oldest);
        if (requirement)
            finding_command(finding, "pip", "pip install %s", shell_quote(arena, requirement));
    } else if (!mix->right) {
        finding_fix(finding, "%sinstall the %s that %s was released with, in the same environment",
                    removal, mix->name, file_name(mix->needy));
        /* Only these two promise that a later release serves an earlier one's users. */
        if (chosen.wheel.name &&
            (starts_with(mix->name, "libnvJitLink") || starts_with(mix->name, "libnccl")))
            finding_command(finding, "pip", "pip install --upgrade %s",
                            shell_quote(arena, chosen.wheel.name));
    }
}

void describe_mix(struct finding *finding, const struct library_mix *mix) {
    struct arena *arena = finding->arena;
    finding->diagnosis = DIAGNOSIS_LIBRARY_MISMATCH;
    finding->library = mix->needy;
    bool is_lone = mix->kind == MIX_OF_LONE_COPY;
    if (mix->kind == MIX_TOO_OLD)
        finding_headline(finding, "JAX needs cuDNN %s or later, and gets %s", mix->oldest,
                         mix->version);
    else if (is_lone)
        finding_headline(finding, "%s is from another release than its part %s", mix->name,
                         file_name(mix->needy));
    else
        finding_headline(finding, "%s gets its %s from another release%s", file_name(mix->needy),
                         mix->name, mix->symbol ? ", and cannot be loaded" : "");
    finding_cause(finding, "%s", directory_of(arena, real_directory_path(arena, mix->chosen.path)));
    add_file(finding, "needy", is_lone ? "part" : "library", mix->needy);
    struct release chosen =
        add_file(finding, "chosen", is_lone ? "library" : "gets", mix->chosen.path);
    if (mix->symbol)
        finding_add(finding, "symbol", value_text(arena, mix->symbol), "lacks", "%s", mix->symbol);
    finding_add(finding, "found_by", value_text(arena, mix->chosen.found_by), "why", "%s",
                why_chosen(arena, mix));
    if (mix->right)
        add_file(finding, "right_copy", "right", mix->right);
    add_fixes(finding, mix, chosen);
}
