#include "cli/report/log.h"

#include <inttypes.h>
#include <stdlib.h>

#include "cli/common/commands.h"

/* Longer lines are skipped, so that no file can take all memory. */
#define LONGEST_LINE (8 * MIB)
#define BLOCK (64 * KIB)

/* Before a line there may be a launcher's label, which loses nothing; or the half of a line that a
 * killed writer left. */
static void add_line(struct log *log, struct snapshot *snapshot, const char *line, size_t length,
                     bool is_whole) {
    static const char start[] = "{\"schema\":";
    if (log->lines++ == 0 && length >= 3 && starts_with(line, "\xef\xbb\xbf"))
        line += 3, length -= 3;
    if (strspn(line, " \t\r") == length)
        return;
    const char *first = memmem(line, length, start, strlen(start));
    const char *last = first;
    bool is_read = snapshot_add_text(snapshot, line, length);
    for (const char *at = is_read ? NULL : first; at;
         at = memmem(at + 1, length - (size_t)(at + 1 - line), start, strlen(start)))
        last = at;
    if (!is_read && last && last != line)
        is_read = snapshot_add_text(snapshot, last, length - (size_t)(last - line));
    log->own_lines += is_read;
    if (is_read && first == last)
        return;
    log->is_cut_short = !is_whole && !is_read;
    if (!log->is_cut_short && log->bad_lines++ == 0)
        log->first_bad_line = log->lines;
}

void log_read(struct log *log, struct snapshot *snapshot) {
    static char *buffer;
    buffer = buffer ? buffer : must(malloc(LONGEST_LINE + BLOCK + 1));
    size_t length = 0;
    for (size_t size; (size = fread(buffer + length, 1, BLOCK, log->file));) {
        char *line = buffer;
        char *end = buffer + length + size;
        for (char *at = buffer + length; (at = memchr(at, '\n', (size_t)(end - at))); line = ++at) {
            *at = '\0';
            log->is_utf16 |=
                !log->lines && (starts_with(line, "\xff\xfe") || starts_with(line, "\xfe\xff"));
            add_line(log, snapshot, line, (size_t)(at - line), true);
        }
        length = MIN((size_t)(end - line), LONGEST_LINE);
        if (line != buffer)
            memmove(buffer, line, length);
    }
    buffer[length] = '\0';
    if (length)
        add_line(log, snapshot, buffer, length, false);
}

void log_explain(const struct log *log, const char *name) {
    if (log->bad_lines)
        complain("%s: skipped %" PRIu64
                 " line%s that gpushim did not write completely, starting with line %" PRIu64,
                 name, log->bad_lines, plural(log->bad_lines), log->first_bad_line);
    if (log->is_cut_short)
        complain("%s: truncated at line %" PRIu64 "; read up to there", name, log->lines);
}
