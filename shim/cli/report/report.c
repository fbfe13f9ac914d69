/* gpushim report */
#include <errno.h>
#include <fts.h>
#include <inttypes.h>
#include <pwd.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/common/commands.h"
#include "cli/report/log_file.h"
#include "cli/summary/render.h"
#include "system/os/process.h"

static const char help[] =
    "Usage: gpushim report [--markdown | --json] LOG|CORE...\n"
    "Merges logs written by GPUSHIM_JSON or `gpushim run --json` into a summary by cause.\n"
    "A LOG is a file, a directory of them, or - for standard input. It may be compressed.\n"
    "A CORE is a GPU core dump, whose fault is explained.\n\n"
    "      --markdown  for a bug report: without home directories, user names and host names\n"
    "      --json      print one JSON document\n"
    "  -h, --help      show this help\n";

enum {
    MOST_SKIPPED_NAMED = 20,
};

static struct text skipped_names;
static size_t skipped_count;

/* A directory may hold other files too; one that was named must be a log. */
static bool read_file(struct snapshot *snapshot, const char *path, bool was_named) {
    enum log_reading reading =
        log_file_read(snapshot, path, was_named || contains(file_name(path), ".jsonl"));
    if (reading == LOG_FOREIGN && skipped_count++ < MOST_SKIPPED_NAMED)
        text_join(&skipped_names, ", ", path);
    return reading != LOG_FAILED;
}

static int by_name(const FTSENT **left, const FTSENT **right) {
    return strverscmp((*left)->fts_name, (*right)->fts_name);
}

static bool read_path(struct snapshot *snapshot, char *path, struct table *files) {
    if (equals(path, "-"))
        return read_file(snapshot, path, true);
    FTS *walk = fts_open((char *[]){path, NULL}, FTS_LOGICAL | FTS_NOCHDIR, by_name);
    bool is_sound = walk || !complain("%s: %s", path, strerror(errno));
    for (const FTSENT *entry; walk && (entry = fts_read(walk));) {
        bool was_named = entry->fts_level == FTS_ROOTLEVEL;
        int kind = entry->fts_info;
        if (kind == FTS_F || (kind == FTS_DEFAULT && was_named)) {
            if (table_add(files, hash_word(hash_word(0, entry->fts_statp->st_dev),
                                           entry->fts_statp->st_ino)))
                is_sound &= read_file(snapshot, entry->fts_path, was_named);
        } else if (kind == FTS_NS || kind == FTS_DNR || kind == FTS_ERR ||
                   (kind == FTS_SLNONE && was_named)) {
            is_sound = !complain("%s: %s", entry->fts_path,
                                 strerror(entry->fts_errno ? entry->fts_errno : ENOENT));
        }
    }
    if (walk)
        fts_close(walk);
    return is_sound;
}

static void add_own_names(struct private_names *names) {
    char host[HOST_NAME_SIZE];
    const struct passwd *user = getpwuid(getuid());
    process_host(host);
    private_names_add(names, host, PRIVATE_HOST);
    private_names_add(names, getenv("HOME"), PRIVATE_HOME);
    private_names_add(names, getenv("USER"), PRIVATE_USER);
    private_names_add(names, user ? user->pw_name : NULL, PRIVATE_USER);
}

static void print_summary(struct snapshot *snapshot, int style, bool is_sound) {
    snapshot_look_at_processes(snapshot);
    struct summary summary = summary_of(command_arena, snapshot, NULL);
    size_t orphans = waits_count_orphans(&snapshot->waits);
    if (orphans)
        complain("%zu call%s still blocked, but the log's earlier lines, which say where, are "
                 "missing or out of order",
                 orphans, orphans == 1 ? " was" : "s were");
    if (!summary.errors && !summary.warnings && !orphans && is_sound && style != 'j')
        printf("gpushim: no findings in %" PRIu64 " line%s of log%s\n", snapshot->usable_lines,
               plural(snapshot->usable_lines),
               snapshot->occurrences.cause_count > summary.count
                   ? ", only errors that the program handled"
                   : "");
    if (style == 'm') {
        add_own_names(&snapshot->private_names);
        render_markdown(&summary, stdout, &snapshot->private_names);
    } else if (style == 'j') {
        render_summary_json(&summary, stdout);
    } else {
        render_text(&summary, stdout, true);
    }
    summary_free(&summary);
}

int command_report(int count, char **arguments) {
    static const struct option options[] = {{"markdown", no_argument, NULL, 'm'},
                                            {"json", no_argument, NULL, 'j'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    static struct snapshot snapshot;
    struct table files = {0};
    int style = 0;
    bool is_sound = true;
    for (int letter; (letter = next_option(count, arguments, options, false, help)) != -1;
         style = letter)
        if (style && style != letter)
            return complain("report takes --markdown or --json, not both");
    if (optind == count)
        return complain("report needs a log, a GPU core dump, or a directory of them; see gpushim "
                        "report --help");
    snapshot.hides_names = style == 'm';
    skipped_names = text_new(command_arena);
    for (int i = optind; i < count; i++)
        is_sound &= read_path(&snapshot, arguments[i], &files);
    if (skipped_count)
        complain("skipped %zu file%s with no log lines: %s%s", skipped_count, plural(skipped_count),
                 skipped_names.data, skipped_count > MOST_SKIPPED_NAMED ? ", and more" : "");
    if (snapshot.newer_lines)
        complain("%" PRIu64
                 " line%s from a later version, read only as far as this version understands",
                 snapshot.newer_lines, snapshot.newer_lines == 1 ? " is" : "s are");
    print_summary(&snapshot, style, is_sound);
    table_free(&files);
    return is_sound ? 0 : EXIT_USAGE;
}
