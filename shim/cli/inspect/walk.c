#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/common/commands.h"
#include "cli/inspect/file_kind.h"
#include "cli/inspect/inspection.h"
#include "image/elf.h"
#include "system/loader/dependencies.h"
#include "system/os/file.h"

static bool is_new(struct inspection *inspection, const struct stat *status) {
    return table_add(&inspection->visited, hash_word(hash_word(0, status->st_dev), status->st_ino));
}

void inspect_open_file(struct inspection *inspection, const char *name, int descriptor,
                       bool was_named) {
    SCRATCH_ARENA(scratch);
    struct scan scan = {.arena = &scratch, .wants_kernels = inspection->wants_kernels};
    size_t size = (size_t)lseek(descriptor, 0, SEEK_END);
    void *data = size ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0) : NULL;
    if (data == MAP_FAILED) {
        show_problem(inspection, name, strerror(errno), true);
        return;
    }
    scan_file(&scan, descriptor, (struct bytes){data, size});
    file_unmap((struct bytes){data, size});
    if (scan.error || scratch.exhausted)
        show_problem(inspection, name, scan.error ? scan.error : "has too many kernels to list",
                     true);
    else
        show_file(inspection, name, &scan, was_named);
    scan_free(&scan);
}

static void inspect_file(struct inspection *inspection, const char *path, bool was_named) {
    static uint8_t start[MIB];
    show_progress(path);
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    /* PTX may start with long comments. */
    ssize_t length = descriptor < 0 ? -1 : read(descriptor, start, was_named ? sizeof start : KIB);
    enum file_kind kind =
        file_kind(path, (struct bytes){start, (size_t)MAX(length, 0)}, descriptor);
    if (length < 0)
        show_problem(inspection, path, strerror(errno), true);
    else if (kind == FILE_PACKAGE)
        inspect_package(inspection, path, descriptor, was_named);
    else if (kind == FILE_SEALED)
        show_unopened(inspection, path, SEALED_REASON);
    else if (kind != FILE_OTHER)
        inspect_open_file(inspection, path, descriptor, was_named);
    else if (was_named)
        show_problem(inspection, path,
                     length ? "is not a program, library, object, package, fatbin, cubin or PTX"
                            : "is empty",
                     true);
    if (descriptor >= 0)
        close(descriptor);
}

/* The driver comes from the machine, not from the program. */
static void inspect_libraries(struct inspection *inspection, const char *program) {
    static struct dependencies all;
    all.count = 0;
    dependencies_add(command_arena, &all, (struct library_file){program, NULL});
    for (const struct dependency *each = all.list + 1; each < all.list + all.count; each++) {
        struct stat status;
        if (!each->file.path || stat(each->file.path, &status))
            show_missing_library(inspection, each->name, each->needed_by->file.path);
        else if (S_ISREG(status.st_mode) && is_new(inspection, &status))
            inspect_file(inspection, each->file.path, false);
    }
}

static void inspect_if_program(struct inspection *inspection, const char *path) {
    char real[PATH_MAX];
    struct bytes file;
    bool is_program =
        file_map(path, &file) && elf_is(file) && elf_section_named(file, ".interp").size;
    file_unmap(file);
    if (is_program && realpath(path, real))
        inspect_libraries(inspection, copy_string(command_arena, real));
}

/* Most of a Python environment. */
static bool is_source(const char *name) {
    static const char endings[][8] = {".py", ".pyc", ".pyi", ".h", ".hpp", ".cuh", ".txt", ".json"};
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (ends_with(name, endings[i]))
            return true;
    return false;
}

static int by_name(const FTSENT **left, const FTSENT **right) {
    return strcmp((*left)->fts_name, (*right)->fts_name);
}

/* Directory entries that are not files contain no code, so they only get a message. */
static void visit(struct inspection *inspection, FTS *walk, FTSENT *entry) {
    const char *path = entry->fts_path;
    bool was_named = entry->fts_level == FTS_ROOTLEVEL;
    struct stat status;
    switch (entry->fts_info) {
    case FTS_D:
        if (!is_new(inspection, entry->fts_statp))
            fts_set(walk, entry, FTS_SKIP);
        break;
    case FTS_F:
        if ((was_named || !is_source(path)) && is_new(inspection, entry->fts_statp))
            inspect_file(inspection, path, was_named);
        if (was_named)
            inspect_if_program(inspection, path);
        break;
    case FTS_DC:
        show_problem(inspection, path, "is a link loop; skipped", false);
        break;
    case FTS_DEFAULT:
        show_problem(inspection, path,
                     S_ISFIFO(entry->fts_statp->st_mode)
                         ? "is a FIFO, not a file; skipped"
                         : "is a device or socket, not a file; skipped",
                     was_named);
        break;
    case FTS_NS:
    case FTS_SLNONE:
        if (stat(path, &status) && (errno != ENOENT || was_named))
            show_problem(inspection, path,
                         errno == ELOOP ? "is a link loop; skipped" : strerror(errno),
                         was_named || errno != ELOOP);
        break;
    case FTS_DNR:
    case FTS_ERR:
        show_problem(inspection, path, strerror(entry->fts_errno), true);
        break;
    default:
        break;
    }
}

void inspect_path(struct inspection *inspection, char *path) {
    FTS *walk = fts_open((char *[]){path, NULL}, FTS_LOGICAL | FTS_NOCHDIR, by_name);
    if (!walk) {
        show_problem(inspection, path, strerror(errno), true);
        return;
    }
    for (FTSENT *entry; (entry = fts_read(walk));)
        visit(inspection, walk, entry);
    fts_close(walk);
}
