#include "cli/enable/files.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <gnu/libc-version.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/common/commands.h"
#include "system/os/file.h"

#define CALL "import gpushim_start; gpushim_start.start(b'"
#define CACHED "__pycache__/"

/* The modules are part of the command, so that it can also enable an environment with no wheel. */
#define EMBED(name)                                                                                \
    __asm__(".pushsection .rodata\n" #name ": .incbin \"scripts/" #name ".py\"\n"                  \
            ".byte 0\n.popsection");                                                               \
    extern const char(name)[] HIDDEN
EMBED(gpushim_start);
EMBED(gpushim_notebook);

static const struct module {
    const char *name, *text;
} modules[] = {{"gpushim_start", gpushim_start}, {"gpushim_notebook", gpushim_notebook}};

static const char *in_site(const struct environment *environment, const char *name) {
    return format(command_arena, "%s/%s", environment->site, name);
}

/* Through a new file: a Python may be starting, and the old one may be a link into uv's cache. */
static bool replace(const char *path, const char *text) {
    char *draft = (char *)format(command_arena, "%s.XXXXXX", path);
    int file = mkostemp(draft, O_CLOEXEC);
    if (file < 0)
        return false;
    bool is_written = dprintf(file, "%s", text) >= 0 && !fchmod(file, 0644);
    if (!close(file) && is_written && !rename(draft, path))
        return true;
    int error = errno;
    unlink(draft);
    errno = error;
    return false;
}

static bool is_own_entry(const char *line) {
    line += starts_with(line, CACHED) ? strlen(CACHED) : 0;
    for (size_t i = 0; i < COUNT_OF(modules); i++)
        if (starts_with(line, format(command_arena, "%s.", modules[i].name)))
            return true;
    return starts_with(line, PTH_FILE ",");
}

/* pip and uv remove what RECORD lists, so uninstalling the wheel also disables. */
static bool set_record(const struct environment *environment, bool lists_files) {
    static const char levels[][8] = {"", ".opt-1", ".opt-2"};
    struct text text = text_new(command_arena);
    struct bytes file;
    if (!environment->record)
        return true;
    if (!file_map(environment->record, &file))
        return false;
    const char *old =
        format(command_arena, "%.*s", (int)file.size, file.size ? (const char *)file.data : "");
    file_unmap(file);
    for (const char *at = old; *at; at += *at == '\n') {
        int length = (int)strcspn(at, "\n");
        if (!is_own_entry(at))
            text_add(&text, "%.*s\n", length, at);
        at += length;
    }
    if (lists_files)
        text_add(&text, PTH_FILE ",,\n");
    for (size_t i = 0; lists_files && i < COUNT_OF(modules); i++) {
        text_add(&text, "%s.py,,\n", modules[i].name);
        for (size_t level = 0; level < COUNT_OF(levels); level++)
            text_add(&text, CACHED "%s.%s%s.pyc,,\n", modules[i].name, environment->cache_tag,
                     levels[level]);
    }
    return equals(text.data, old) || replace(environment->record, text.data);
}

/* Relative if it is inside the environment, which can then be moved. */
static const char *path_from_site(const struct environment *environment, const char *library) {
    struct text path = text_new(command_arena);
    const char *prefix = format(command_arena, "%s/", environment->prefix);
    const char *own = format(command_arena, "%slib/%s", prefix, file_name(library));
    if (!starts_with(environment->site, prefix) || !equals(real_path(command_arena, own), library))
        return library;
    for (const char *at = environment->site + strlen(prefix) - 1; *at; at++)
        text_add(&path, "%s", *at == '/' ? "../" : "");
    text_add(&path, "%s", own + strlen(prefix));
    return path.data;
}

/* In ASCII, since Python reads it in whatever the locale's encoding is. */
static const char *pth_text(const struct environment *environment, const char *library) {
    struct text text = text_new(command_arena);
    struct stat file = {0};
    stat(library, &file);
    text_add(&text, "# Written by `gpushim enable`. `gpushim disable` removes it.\n" CALL);
    for (const char *at = path_from_site(environment, library); *at; at++)
        text_add(&text, isalnum((unsigned char)*at) || strchr("/._-", *at) ? "%c" : "\\x%02X",
                 (unsigned char)*at);
    text_add(&text, "', '%lld %lld glibc %s')\n", (long long)file.st_size, (long long)file.st_mtime,
             gnu_get_libc_version());
    return text.data;
}

const char *files_library_of(const char *pth) {
    struct text path = text_new(command_arena);
    const char *at = strstr(file_read(command_arena, pth).data, CALL);
    if (!at)
        return NULL;
    for (at += strlen(CALL); *at && *at != '\''; at += starts_with(at, "\\x") ? 2 : 1)
        text_append(&path, starts_with(at, "\\x") ? "%" : at, 1);
    const char *library = percent_decoded(command_arena, path.data);
    return *library == '/' ? library
                           : real_directory_path(command_arena,
                                                 format(command_arena, "%s/%s",
                                                        directory_of(command_arena, pth), library));
}

static const char *remove_matches(const struct environment *environment, const char *pattern) {
    glob_t found = {0};
    const char *kept = NULL;
    glob(format(command_arena, "%s/%s", glob_literal(command_arena, environment->site), pattern), 0,
         NULL, &found);
    for (size_t i = 0; i < found.gl_pathc && !kept; i++)
        if (unlink(found.gl_pathv[i]) && errno != ENOENT)
            kept = copy_string(command_arena, found.gl_pathv[i]);
    globfree(&found);
    return kept;
}

static const char *cached_pattern(const struct module *module) {
    return format(command_arena, CACHED "%s.*.pyc", module->name);
}

/* In an order that leaves Python working, and nothing unlisted, wherever it stops. */
const char *files_add(const struct environment *environment, const char *library) {
    if (!set_record(environment, true))
        return environment->record;
    for (const struct module *each = modules; each < modules + COUNT_OF(modules); each++) {
        const char *path = in_site(environment, format(command_arena, "%s.py", each->name));
        if (!replace(path, each->text))
            return path;
        remove_matches(environment, cached_pattern(each));
    }
    const char *pth = in_site(environment, PTH_FILE);
    return replace(pth, pth_text(environment, library)) ? NULL : pth;
}

const char *files_remove(const struct environment *environment) {
    const char *kept = remove_matches(environment, PTH_FILE);
    for (const struct module *each = modules; each < modules + COUNT_OF(modules); each++) {
        kept =
            kept ? kept : remove_matches(environment, format(command_arena, "%s.py", each->name));
        kept = kept ? kept : remove_matches(environment, cached_pattern(each));
    }
    if (kept)
        return kept;
    rmdir(in_site(environment, CACHED));
    return set_record(environment, false) ? NULL : environment->record;
}
