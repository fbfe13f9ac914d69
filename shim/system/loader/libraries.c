#include "system/loader/libraries.h"

#include <dirent.h>
#include <elf.h>
#include <glob.h>
#include <limits.h>
#include <stdlib.h>

#include "image/elf.h"
#include "system/os/file.h"

extern const uint8_t __ehdr_start[] HIDDEN;

/* The loader skips libraries for other CPUs. */
static bool suits_this_cpu(const char *path) {
    struct bytes file;
    bool suits = file_map(path, &file) && elf_is(file) &&
                 elf_machine(file) == elf_machine((struct bytes){__ehdr_start, ELF_HEADER_SIZE});
    file_unmap(file);
    return suits;
}

const char *library_soname(struct arena *arena, const char *path) {
    struct bytes file;
    file_map(path, &file);
    const char *soname = elf_dynamic_string(file, DT_SONAME, 0);
    soname = copy_string(arena, soname ? soname : file_name(path));
    file_unmap(file);
    return soname;
}

static void add(const char *path, const char *found_by, struct library_list *list) {
    if (list->count == (int)COUNT_OF(list->libraries) || !suits_this_cpu(path))
        return;
    for (int i = 0; i < list->count; i++)
        if (file_identity(list->libraries[i].path) == file_identity(path))
            return;
    list->libraries[list->count++] = (struct library_file){path, found_by};
}

void libraries_look_in(struct arena *arena, const char *name, const char *directories,
                       const char *found_by, struct library_list *list) {
    for (const char *at = directories && *directories ? directories : NULL; at;) {
        int length = (int)strcspn(at, ":");
        add(format(arena, "%.*s%s/%s", length, at, length ? "" : ".", name), found_by, list);
        at = at[length] ? at + length + 1 : NULL;
    }
}

void libraries_look_in_matches(struct arena *arena, const char *name, const char *pattern,
                               struct library_list *list) {
    glob_t directories;
    if (glob(pattern, GLOB_ONLYDIR, NULL, &directories))
        return;
    for (size_t i = 0; i < directories.gl_pathc; i++)
        libraries_look_in(arena, name, directories.gl_pathv[i], "", list);
    globfree(&directories);
}

/* Entries hold the offsets of a name and a path. Old caches put an older table first. */
static void look_in_cache(struct arena *arena, const char *name, struct library_list *list) {
    static const char magic[] = "glibc-ld.so.cache1.1";
    enum {
        COUNT = 20,
        FIRST_ENTRY = 48,
        ENTRY_SIZE = 24,
    };
    struct bytes file;
    if (!file_map("/etc/ld.so.cache", &file) || !file.size)
        return;
    const uint8_t *start = memmem(file.data, file.size, magic, strlen(magic));
    struct bytes cache = start ? bytes_from(file, (size_t)(start - file.data)) : (struct bytes){0};
    for (size_t i = 0; i < MIN(u32_at(cache, COUNT), cache.size / ENTRY_SIZE); i++) {
        size_t entry = FIRST_ENTRY + i * ENTRY_SIZE;
        if (equals(string_at(cache, u32_at(cache, entry + 4)), name))
            add(copy_string(arena, string_at(cache, u32_at(cache, entry + 8))), "ld.so.cache",
                list);
    }
    file_unmap(file);
}

void libraries_find(struct arena *arena, const char *name, const char *runpath,
                    struct library_list *list) {
    libraries_look_in(arena, name, getenv("LD_LIBRARY_PATH"), "LD_LIBRARY_PATH", list);
    libraries_look_in(arena, name, runpath, "RUNPATH", list);
    look_in_cache(arena, name, list);
    libraries_look_in(arena, name,
                      "/usr/lib/x86_64-linux-gnu:/usr/lib/aarch64-linux-gnu:/usr/lib64:/usr/lib",
                      "the loader's own directories", list);
}

static const char *release_in_name(const char *name) {
    static const char prefix[] = "libcuda.so.";
    const char *release = starts_with(name, prefix) ? name + strlen(prefix) : "";
    return strspn(release, "0123456789") == 3 ? release : NULL;
}

const char *libcuda_release(struct arena *arena, const char *path) {
    char real[PATH_MAX];
    if (!path || !realpath(path, real))
        return NULL;
    const char *release = copy_string(arena, release_in_name(file_name(real)));
    const char *directory_path = format(arena, "%.*s", (int)(file_name(real) - real), real);
    DIR *directory = release ? NULL : opendir(directory_path);
    for (const struct dirent *entry; directory && !release && (entry = readdir(directory));)
        if (release_in_name(entry->d_name) &&
            file_size(format(arena, "%s%s", directory_path, entry->d_name)) == file_size(real))
            release = copy_string(arena, release_in_name(entry->d_name));
    if (directory)
        closedir(directory);
    return release;
}
