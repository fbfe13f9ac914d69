#include "cli/common/unpack.h"

#include <errno.h>
#include <locale.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/common/commands.h"

/* libarchive uses these two tables only once it has been given a password, which it never is here.
 * Defining them keeps a cipher library out of the link. */
const void *const __archive_cryptor[16] = {0}, *const __archive_hmac[16] = {0};

struct source {
    int descriptor;
    struct archive *outer;
    char block[64 * KIB];
};

/* libarchive's own reader of files needs a newer glibc than the release does. */
static la_ssize_t read_block(struct archive *archive, void *context, const void **block) {
    struct source *source = context;
    ssize_t length = source->outer
                         ? archive_read_data(source->outer, source->block, sizeof source->block)
                         : read(source->descriptor, source->block, sizeof source->block);
    if (length < 0)
        archive_set_error(archive, errno, "%s",
                          source->outer ? unpack_error(source->outer) : strerror(errno));
    *block = source->block;
    return MAX(length, -1);
}

static la_int64_t seek(struct archive *archive, void *context, la_int64_t offset, int whence) {
    off_t position = lseek(((struct source *)context)->descriptor, offset, whence);
    return position < 0 ? ARCHIVE_FATAL : position;
}

static int free_source(struct archive *archive, void *source) {
    free(source);
    return ARCHIVE_OK;
}

static struct archive *new_reader(void) {
    static int (*const supports[])(struct archive *) = {
        archive_read_support_filter_gzip,  archive_read_support_filter_bzip2,
        archive_read_support_filter_xz,    archive_read_support_filter_lzma,
        archive_read_support_filter_lzip,  archive_read_support_filter_compress,
        archive_read_support_filter_zstd,  archive_read_support_filter_lz4,
        archive_read_support_filter_rpm,   archive_read_support_format_tar,
        archive_read_support_format_ar,    archive_read_support_format_cpio,
        archive_read_support_format_cab,   archive_read_support_format_zip_seekable,
        archive_read_support_format_empty, archive_read_support_format_raw};
    static bool has_locale;
    /* libarchive drops a name that the locale cannot spell. */
    if (!has_locale)
        setlocale(LC_CTYPE, "C.UTF-8");
    has_locale = true;
    struct archive *archive = must(archive_read_new());
    for (size_t i = 0; i < COUNT_OF(supports); i++)
        supports[i](archive);
    return archive;
}

static struct archive *open_source(int descriptor, struct archive *outer) {
    struct archive *archive = new_reader();
    struct source *source = must(malloc(sizeof *source));
    source->descriptor = descriptor;
    source->outer = outer;
    if (!outer && lseek(descriptor, 0, SEEK_CUR) == 0)
        archive_read_set_seek_callback(archive, seek);
    archive_read_open(archive, source, NULL, read_block, free_source);
    return archive;
}

struct archive *unpack_open(int descriptor) {
    return open_source(descriptor, NULL);
}

struct archive *unpack_open_member(struct archive *outer) {
    return open_source(-1, outer);
}

struct archive *unpack_open_bytes(struct bytes bytes) {
    struct archive *archive = new_reader();
    archive_read_open_memory(archive, bytes.data, bytes.size);
    return archive;
}

struct archive_entry *unpack_next(struct archive *archive, bool *has_failed) {
    struct archive_entry *entry;
    int step = archive_read_next_header(archive, &entry);
    bool has_entry = step == ARCHIVE_OK || step == ARCHIVE_WARN;
    *has_failed |= !has_entry && step != ARCHIVE_EOF;
    return has_entry ? entry : NULL;
}

bool unpack_is_single_file(struct archive *archive) {
    return archive_format(archive) == ARCHIVE_FORMAT_RAW;
}

/* Any file that starts with enough zeros looks like an empty tar archive. */
bool unpack_is_package(struct archive *archive) {
    bool has_failed = false;
    bool has_member = unpack_next(archive, &has_failed) && !unpack_is_single_file(archive);
    bool is_package = has_member || has_failed || archive_filter_count(archive) > 1;
    archive_read_free(archive);
    return is_package;
}

char *unpack_member_name(struct archive *archive, struct archive_entry *entry, const char *outer) {
    char *name = NULL;
    const char *member = archive_entry_pathname(entry);
    if (unpack_is_single_file(archive))
        return must(strdup(outer));
    return must(asprintf(&name, "%s!%.4096s", outer, member ? member : "?") < 0 ? NULL : name);
}

const char *unpack_error(struct archive *archive) {
    const char *error = archive_error_string(archive);
    return error ? error : "it is truncated";
}

int unpack_temporary_file(void) {
    SCRATCH_ARENA(scratch);
    char *path = (char *)format(&scratch, "%s/gpushim-XXXXXX", temporary_directory());
    int descriptor = mkstemp(path);
    if (descriptor >= 0)
        unlink(path);
    return descriptor;
}
