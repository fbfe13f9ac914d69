#include "cli/report/log_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/common/commands.h"
#include "cli/common/unpack.h"
#include "cli/report/core_file.h"
#include "cli/report/log.h"
#include "image/core_dump.h"

enum {
    DEEPEST_NESTING = 4,
};

/* Of one file that was named, or found in a directory. */
struct reading {
    struct snapshot *snapshot;
    int descriptor;
    int64_t written;
    bool must_be_log;
    size_t members, understood;
    bool is_utf16, has_complained;
    char error[200]; /* why it could not be read to its end */
};

struct stream {
    struct archive *archive;
    struct bytes start; /* what has been read already */
    bool has_failed;
};

/* A directory of logs often holds checkpoints too, which are not worth reading through. A crash may
 * leave a run of NULs in a log, but no other control codes. */
static bool looks_binary(const char *start, size_t size) {
    size_t controls = 0;
    for (size_t i = 0; i < size; i++)
        controls += start[i] > 0 && start[i] < '\a';
    return controls > size / 200 && memchr(start, 0, size) && !memmem(start, size, "\"schema\"", 8);
}

static ssize_t read_stream(void *context, char *buffer, size_t size) {
    struct stream *stream = context;
    ssize_t length = (ssize_t)MIN(size, stream->start.size);
    if (length)
        memcpy(buffer, stream->start.data, (size_t)length);
    else if (!stream->has_failed)
        length = archive_read_data(stream->archive, buffer, size);
    stream->start = bytes_from(stream->start, MIN(size, stream->start.size));
    stream->has_failed |= length < 0;
    return MAX(length, 0);
}

/* Returns whether it is a log, an empty one included. */
static bool read_log(struct reading *reading, struct stream *stream, const char *name,
                     bool must_be_log) {
    bool starts_as_json = u8_at(stream->start, 0) == '{';
    struct log log = {
        .file = must(fopencookie(stream, "r", (cookie_io_functions_t){.read = read_stream}))};
    log_read(&log, reading->snapshot);
    fclose(log.file);
    reading->is_utf16 |= log.is_utf16;
    bool is_log = log.own_lines ||
                  !(log.bad_lines || (log.is_cut_short && (!starts_as_json || !must_be_log)));
    if (is_log)
        log_explain(&log, name);
    return is_log;
}

/* A dump's tables come last and point all over it, so a packed one is unpacked first. */
static bool read_packed_core(struct reading *reading, struct stream *stream, const char *name) {
    static char block[64 * KIB];
    int file = unpack_temporary_file();
    bool is_written = file >= 0;
    for (ssize_t size; is_written && (size = read_stream(stream, block, sizeof block));)
        is_written = write(file, block, (size_t)size) == size;
    bool is_read = is_written ? stream->has_failed ||
                                    read_core_file(reading->snapshot, name, file, reading->written)
                              : !complain("%s: " UNPACK_NO_ROOM, name);
    close(file);
    return is_read;
}

/* False if it cannot be read to its end. */
static bool read_single(struct reading *reading, struct archive *archive, const char *name,
                        bool is_outermost) {
    static uint8_t start[8 * KIB];
    ssize_t size = archive_read_data(archive, start, sizeof start);
    struct stream stream = {archive, {start, (size_t)MAX(size, 0)}, size < 0};
    bool must_be_log = reading->must_be_log && is_outermost;
    reading->members++;
    if (core_dump_is(stream.start)) {
        bool is_plain = is_outermost && archive_filter_count(archive) == 1 &&
                        lseek(reading->descriptor, 0, SEEK_CUR) >= 0;
        reading->has_complained |= is_plain ? !read_core_file(reading->snapshot, name,
                                                              reading->descriptor, reading->written)
                                            : !read_packed_core(reading, &stream, name);
        reading->understood++;
    } else if (must_be_log || !looks_binary((const char *)start, stream.start.size)) {
        reading->understood += read_log(reading, &stream, name, must_be_log);
    }
    return !stream.has_failed;
}

/* NOLINTNEXTLINE(misc-no-recursion): DEEPEST_NESTING bounds it */
static void read_archive(struct reading *reading, struct archive *archive, const char *path,
                         int depth) {
    bool has_failed = false;
    for (struct archive_entry *entry; !has_failed && (entry = unpack_next(archive, &has_failed));) {
        char *name = unpack_member_name(archive, entry, path);
        if (unpack_is_single_file(archive))
            has_failed = !read_single(reading, archive, name, !depth);
        else if (depth == DEEPEST_NESTING)
            reading->has_complained = complain("%s: is nested too deeply; unpack it first", name);
        else if (archive_entry_filetype(entry) == AE_IFREG)
            read_archive(reading, unpack_open_member(archive), name, depth + 1);
        free(name);
    }
    if (has_failed && !*reading->error)
        snprintf(reading->error, sizeof reading->error, "%s", unpack_error(archive));
    archive_read_free(archive);
}

enum log_reading log_file_read(struct snapshot *snapshot, const char *path, bool must_be_log) {
    struct stat status;
    int descriptor = equals(path, "-") ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0 || fstat(descriptor, &status)) {
        complain("%s: %s", path, strerror(errno));
        return LOG_FAILED;
    }
    struct reading reading = {snapshot, descriptor, status.st_mtime, .must_be_log = must_be_log};
    read_archive(&reading, unpack_open(descriptor), path, 0);
    /* Enough NULs at the start of a log make it look like an empty tar archive. */
    if (!reading.members && !*reading.error && lseek(descriptor, 0, SEEK_SET) == 0) {
        struct log log = {.file = must(fdopen(dup(descriptor), "r"))};
        log_read(&log, snapshot);
        fclose(log.file);
        if (log.own_lines)
            log_explain(&log, path);
    }
    close(descriptor);
    bool is_foreign = !reading.understood && (reading.members || *reading.error);
    bool is_wrong = (must_be_log || !is_foreign) && (*reading.error || is_foreign);
    if (is_wrong && *reading.error)
        complain("%s: cannot be read to its end: %s", path, reading.error);
    else if (is_wrong)
        complain("%s: %s", path,
                 reading.is_utf16
                     ? "is UTF-16; convert it to UTF-8"
                     : "is not a JSON log; write one with GPUSHIM_JSON or gpushim run --json");
    return is_wrong || reading.has_complained ? LOG_FAILED : is_foreign ? LOG_FOREIGN : LOG_READ;
}
