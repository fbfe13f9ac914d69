/* Packages, and packages inside them. A member that may hold GPU code is unpacked to a nameless
 * temporary file. */
#include <stdlib.h>
#include <unistd.h>

#include "cli/common/commands.h"
#include "cli/common/unpack.h"
#include "cli/inspect/file_kind.h"
#include "cli/inspect/inspection.h"

/* Beyond this size, a package is treated as a zip bomb if one member is over MOST_RATIO times as
 * large, or if what is unpacked from it, nested packages included, is over MOST_TOTAL_RATIO times.
 */
#define HARMLESS_SIZE (64 * MIB)
#define TOO_LARGE "looks like a zip bomb: the archive unpacks to over 100 times its size"

enum {
    MOST_RATIO = 500,
    MOST_TOTAL_RATIO = 100,
    DEEPEST_NESTING = 4,
};

struct unpacking {
    struct inspection *inspection;
    bool must_be_sound;
    int64_t budget; /* what may still be unpacked */
    int depth;
};

static void open_package(struct unpacking *unpacking, const char *name, int descriptor);

static void refuse(struct unpacking *unpacking, const char *name, const char *problem) {
    if (unpacking->must_be_sound)
        show_problem(unpacking->inspection, name, problem, true);
    else
        show_unopened(unpacking->inspection, name, problem);
}

/* NOLINTBEGIN(misc-no-recursion): DEEPEST_NESTING bounds it. */

static void inspect_unpacked(struct unpacking *unpacking, const char *name, int file,
                             enum file_kind kind) {
    if (kind == FILE_OTHER && !lseek(file, 0, SEEK_SET) && unpack_is_package(unpack_open(file)))
        kind = FILE_PACKAGE;
    if (kind == FILE_PACKAGE)
        open_package(unpacking, name, file);
    else if (kind != FILE_OTHER)
        inspect_open_file(unpacking->inspection, name, file, false);
}

/* False if it is damaged. */
static bool inspect_member(struct unpacking *unpacking, const char *name, struct archive *archive) {
    static uint8_t chunk[64 * KIB];
    show_progress(name);
    ssize_t length = archive_read_data(archive, chunk, sizeof chunk);
    struct bytes start = {chunk, (size_t)MAX(length, 0)};
    enum file_kind kind = file_kind(name, start, -1);
    if (length < 0)
        refuse(unpacking, name, "is damaged, or packed in a way that gpushim cannot unpack");
    else if (kind == FILE_SEALED)
        show_unopened(unpacking->inspection, name, SEALED_REASON);
    if (length <= 0 || kind == FILE_SEALED ||
        (kind == FILE_OTHER && !(start.size == sizeof chunk && may_end_in_zip(start))))
        return length >= 0;
    int file = unpack_temporary_file();
    bool is_written = file >= 0;
    for (; length > 0 && is_written && (unpacking->budget -= length) >= 0;
         length = archive_read_data(archive, chunk, sizeof chunk))
        is_written = write(file, chunk, (size_t)length) == length;
    if (!is_written)
        show_problem(unpacking->inspection, name, UNPACK_NO_ROOM, true);
    else if (unpacking->budget < 0)
        refuse(unpacking, name, TOO_LARGE);
    else if (length < 0)
        refuse(unpacking, name, "is damaged: its data or checksum is wrong");
    else
        inspect_unpacked(unpacking, name, file, kind);
    if (file >= 0)
        close(file);
    return length >= 0;
}

/* False if the members after it cannot be reached. Only in a zip file can one be skipped
 * without unpacking it; elsewhere its size counts even if it is not looked at. */
static bool visit_member(struct unpacking *unpacking, const char *name, struct archive *archive,
                         struct archive_entry *entry, int64_t package_size) {
    bool is_zip = archive_format(archive) == ARCHIVE_FORMAT_ZIP;
    bool is_single = unpack_is_single_file(archive);
    bool is_sound = true;
    int64_t size = MAX(archive_entry_size(entry), 0);
    int64_t rest = unpacking->budget - (is_zip ? 0 : size);
    if (archive_entry_is_encrypted(entry))
        show_unopened(unpacking->inspection, name, "is encrypted");
    else if (rest < 0 || (size > (int64_t)HARMLESS_SIZE && size / MOST_RATIO > package_size))
        refuse(unpacking, name, TOO_LARGE);
    else if (is_single || (archive_entry_filetype(entry) == AE_IFREG && size))
        is_sound = inspect_member(unpacking, name, archive);
    unpacking->budget = MIN(unpacking->budget, rest);
    return (is_sound || is_zip) && !is_single && unpacking->budget >= 0;
}

static void open_archive(struct unpacking *unpacking, const char *path, int descriptor) {
    int64_t size = lseek(descriptor, 0, SEEK_END);
    lseek(descriptor, 0, SEEK_SET);
    struct archive *archive = unpack_open(descriptor);
    bool has_failed = false;
    struct archive_entry *entry = unpack_next(archive, &has_failed);
    /* Its name or its start claimed that it was a zip file. */
    if (!has_failed && archive_filter_count(archive) == 1 &&
        (unpack_is_single_file(archive) || !size)) {
        refuse(unpacking, path, "is truncated or damaged: it has no zip directory");
        entry = NULL;
    }
    while (entry) {
        char *name = unpack_member_name(archive, entry, path);
        bool goes_on = visit_member(unpacking, name, archive, entry, size);
        free(name);
        entry = goes_on ? unpack_next(archive, &has_failed) : NULL;
    }
    if (has_failed) {
        char problem[256];
        snprintf(problem, sizeof problem, "is truncated or damaged: %s", unpack_error(archive));
        refuse(unpacking, path, problem);
    }
    archive_read_free(archive);
}

static void open_package(struct unpacking *unpacking, const char *name, int descriptor) {
    if (++unpacking->depth > DEEPEST_NESTING)
        show_unopened(unpacking->inspection, name,
                      "is nested in 4 other packages, and was not opened");
    else
        open_archive(unpacking, name, descriptor);
    unpacking->depth--;
}

/* NOLINTEND(misc-no-recursion) */

void inspect_package(struct inspection *inspection, const char *path, int descriptor,
                     bool was_named) {
    uint64_t shown = inspection->shown + inspection->error_count;
    struct unpacking unpacking = {
        inspection, was_named || ends_with(path, ".whl"),
        (int64_t)HARMLESS_SIZE + lseek(descriptor, 0, SEEK_END) * MOST_TOTAL_RATIO, 0};
    open_package(&unpacking, path, descriptor);
    if (unpacking.must_be_sound && shown == inspection->shown + inspection->error_count)
        show_file(inspection, path, &(struct scan){.arena = command_arena}, true);
}
