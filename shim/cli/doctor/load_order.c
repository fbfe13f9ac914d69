#include "cli/doctor/load_order.h"

#include <regex.h>

#include "cli/common/commands.h"
#include "evidence/installation/framework.h"
#include "evidence/installation/library_mix.h"
#include "system/loader/vendors.h"
#include "system/os/file.h"

#define BY_PATH "its path"

/* A library that a loader names, after the directory of its wheel. */
struct wanted {
    const char *directory, *name;
    bool is_in_call; /* and not in a table */
};

struct loader {
    const char *text;
    int count;
    struct wanted wanted[64];
};

static const char *matched(const char *line, regmatch_t match) {
    return format(command_arena, "%.*s", (int)(match.rm_eo - match.rm_so), line + match.rm_so);
}

/* Takes `("cublas", "libcublas.so.*[0-9]")`, `"cublas": "..."` and `_load("cu13", ["...", "..."])`.
 */
static struct loader read_loader(const char *path) {
    static const char pattern[] = "^ *(_[a-z_]+)?[(]?[\"']([a-z0-9_]+)[\"'][,:] "
                                  "[[]?[\"'](lib[^\"'/]+)[\"'](, [\"'](lib[^\"'/]+))?";
    struct loader loader = {.text = ""};
    struct bytes file;
    regex_t regex;
    regmatch_t parts[6];
    if (!path || !file_map(path, &file) || !file.size)
        return loader;
    loader.text = format(command_arena, "%.*s", (int)MIN(file.size, MIB), (const char *)file.data);
    file_unmap(file);
    if (regcomp(&regex, pattern, REG_EXTENDED | REG_NEWLINE))
        return loader;
    for (const char *at = loader.text; loader.count + 2 <= (int)COUNT_OF(loader.wanted) &&
                                       !regexec(&regex, at, COUNT_OF(parts), parts, REG_NOTBOL);
         at += parts[0].rm_eo)
        for (int name = 3; name <= 5 && parts[name].rm_so >= 0; name += 2)
            loader.wanted[loader.count++] = (struct wanted){
                matched(at, parts[2]), matched(at, parts[name]), parts[1].rm_so >= 0};
    regfree(&regex);
    return loader;
}

void load_once(struct dependencies *loaded, const char *path, const char *found_by) {
    const struct dependency *known =
        path ? dependencies_find(loaded, library_soname(command_arena, path)) : NULL;
    if (path && !known)
        dependencies_add(command_arena, loaded, (struct library_file){path, found_by});
}

static bool has_loaded_from(const struct dependencies *loaded, int first) {
    for (const struct dependency *each = loaded->list + first; each < loaded->list + loaded->count;
         each++)
        if (each->file.path ? mix_of_symbols(command_arena, loaded, each, NULL).kind
                            : is_toolkit_library(each->name))
            return false;
    return true;
}

/* It stops at the first that no wheel has. */
static void preload_for_pytorch(const struct import *import, const struct loader *loader,
                                bool from_calls) {
    for (const struct wanted *each = loader->wanted; each < loader->wanted + loader->count;
         each++) {
        if (each->is_in_call != from_calls)
            continue;
        const char *path = *python_paths_match(
            import->paths, format(command_arena, "{nvidia/%s,nvidia/cu%d,%s}/lib/%s",
                                  each->directory, import->major, each->directory, each->name));
        if (!path)
            return;
        load_once(import->loaded, path, BY_PATH);
    }
}

/* Its table of wheels is the remedy when the first library fails to load. Once that has loaded,
 * newer releases go through the table anyway, and older ones name a few libraries in calls. */
void import_pytorch(const struct import *import) {
    struct loader loader = read_loader(*python_paths_match(import->paths, "torch/__init__.py"));
    const char *first = *python_paths_match(import->paths, "torch/lib/libtorch_global_deps.so");
    int before = import->loaded->count;
    load_once(import->loaded, first, BY_PATH);
    if (has_loaded_from(import->loaded, before)) {
        preload_for_pytorch(import, &loader, !contains(loader.text, " _preload_cuda_deps()\n"));
    } else {
        import->loaded->count = before;
        preload_for_pytorch(import, &loader, false);
        load_once(import->loaded, first, BY_PATH);
    }
    load_once(import->loaded, import->gpu_part, BY_PATH);
}

static void open_by_name(const struct import *import, const char *stem, long version,
                         bool is_needed) {
    struct dependencies *loaded = import->loaded;
    const char *name = format(command_arena, "lib%s.so.%ld", stem, version);
    struct dependency asker = {.file.path = import->gpu_part, .rpath = ""};
    if (dependencies_find(loaded, name))
        return;
    struct library_file found =
        dependencies_search(command_arena, loaded, &asker, name).libraries[0];
    if (found.path)
        load_once(loaded, found.path, found.found_by);
    else if (is_needed && loaded->count < ELF_MOST_NEEDED)
        loaded->list[loaded->count++] = (struct dependency){.name = name, .rpath = ""};
}

/* It loads its wheels' libraries by path, which leaves their own needs to LD_LIBRARY_PATH. It then
 * opens each library by name, and falls back to the CPU unless it can ask some for their versions.
 */
void import_jax(const struct import *import) {
    struct loader loader = read_loader(
        format(command_arena, "%s/__init__.py", directory_of(command_arena, import->gpu_part)));
    for (const struct wanted *each = loader.wanted; each < loader.wanted + loader.count; each++)
        load_once(import->loaded,
                  *python_paths_match(import->paths, format(command_arena, "nvidia/%s/lib/%s",
                                                            each->directory, each->name)),
                  BY_PATH);
    load_once(import->loaded, import->gpu_part, BY_PATH);
    const char *cudnn =
        oldest_cudnn_for_jax(command_arena, framework_holding(command_arena, import->gpu_part));
    if (import->major != 12 && import->major != 13)
        return;
    open_by_name(import, "cudart", import->major, true);
    if (cudnn)
        open_by_name(import, "cudnn", strtol(cudnn, NULL, 10), true);
    open_by_name(import, "cufft", import->major - 1, true);
    open_by_name(import, "cupti", import->major, true);
    open_by_name(import, "cublas", import->major, true);
    open_by_name(import, "cusparse", 12, true);
    open_by_name(import, "cusolver", import->major - 1, false);
    open_by_name(import, "nccl", 2, false);
}

/* Releases that use cuda-pathfinder load the wheels' libraries by path, each after those it needs.
 */
void import_cupy(const struct import *import) {
    static const char wheels[] =
        "nvidia/*/lib/lib{nvJitLink,nvrtc,cublasLt,cublas,cusparse,cusolver,curand,nccl}.so.*";
    struct loader loader =
        read_loader(*python_paths_match(import->paths, "cupy_backends/cuda/libs/__init__.py"));
    load_once(import->loaded, import->gpu_part, BY_PATH);
    if (contains(loader.text, "load_nvidia_dynamic_lib"))
        for (const char **path = python_paths_match(import->paths, wheels); *path; path++)
            load_once(import->loaded, *path, BY_PATH);
}
