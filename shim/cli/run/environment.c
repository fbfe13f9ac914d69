#include "cli/run/environment.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/common/commands.h"
#include "report/output/log_writer.h"
#include "report/output/settings.h"
#include "report/output/suppress.h"

#define LIBRARY "libgpushim.so"

void set_option(const char *name, const char *value) {
    char *variable = (char *)format(command_arena, "GPUSHIM_%s", name);
    struct settings parsed;
    for (char *at = variable; *at; at++)
        *at = (char)(*at == '-' ? '_' : toupper(*at));
    bool adds_rules = equals(name, "suppress") && getenv(variable);
    char *assignment = (char *)format(command_arena, "%s=%s", variable, value);
    settings_parse((char *[]){assignment, NULL}, command_arena, &parsed);
    if (!*value)
        exit(complain("run: --%s needs a value", name));
    if (parsed.complaints) {
        const char *problem = strstr(parsed.complaints + MIN(strlen(assignment), 200U), ": ");
        problem = problem ? problem + 2 : parsed.complaints;
        problem += starts_with(problem, "ignored, since ") ? strlen("ignored, since ") : 0;
        exit(complain("run: --%s %.200s: %.*s", name, value, (int)strcspn(problem, "\n"), problem));
    }
    if (adds_rules) {
        struct settings earlier;
        settings_parse(environ, command_arena, &earlier);
        value = format(command_arena, "%s\n%s", earlier.suppress ? earlier.suppress : "",
                       parsed.suppress);
        if (strlen(value) > SUPPRESS_LIMIT)
            exit(complain("run: --suppress: all rules together are longer than 64 KiB"));
    }
    setenv(variable, value, true);
}

const char *find_library(void) {
    static const char *const places[] = {LIBRARY, "../lib/" LIBRARY,
                                         /* An unpacked wheel, which uv may link to. */
                                         "../data/lib/" LIBRARY};
    char program[PATH_MAX];
    char library[PATH_MAX];
    if (!realpath("/proc/self/exe", program))
        exit(complain("cannot find " LIBRARY " without /proc"));
    const char *directory =
        format(command_arena, "%.*s", (int)(file_name(program) - program), program);
    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (realpath(format(command_arena, "%s%s", directory, places[i]), library))
            return copy_string(command_arena, library);
    exit(complain("cannot find " LIBRARY " in %s or in %s../lib", directory, directory));
}

/* Ahead of other preloads, since one that wraps dlsym may go straight on to libc's. */
static void preload(const char *library) {
    struct text list = text_new(command_arena);
    text_add(&list, "%s", library);
    for (const char *at = getenv("LD_PRELOAD"); at && *(at += strspn(at, ": "));) {
        const char *entry = format(command_arena, "%.*s", (int)strcspn(at, ": "), at);
        if (!equals(file_name(entry), LIBRARY))
            text_join(&list, ":", entry);
        at += strlen(entry);
    }
    setenv("LD_PRELOAD", list.data, true);
}

static void create_log(const char *path) {
    struct stat file;
    bool exists = !stat(path, &file);
    if (exists && S_ISDIR(file.st_mode))
        complain(
            "%s is a directory; for a log of each rank there, add a name such as %%h-%%r.jsonl",
            path);
    else if (!exists && !append_to_file((char *)copy_string(command_arena, path), "", 0))
        complain("cannot create %s: %s", path, strerror(errno));
}

/* Each process opens its own log only when it has a finding, which is too late to learn this. */
static void check_directory_of(const char *pattern) {
    const char *directory =
        format(command_arena, "%.*s", (int)(file_name(pattern) - pattern), pattern);
    if (*directory && !strchr(directory, '%') && access(directory, W_OK | X_OK))
        complain("cannot create logs in %s: %s", directory, strerror(errno));
}

void prepare_environment(const char *library) {
    const char *sanitizer = getenv("ASAN_OPTIONS");
    preload(library);
    /* A run inside another keeps its findings to itself. */
    unsetenv("GPUSHIM_RUN");
    /* For programs that have default options of their own, which hide the shim's. */
    setenv("ASAN_OPTIONS",
           format(command_arena, "verify_asan_link_order=0%s%s", sanitizer ? ":" : "",
                  sanitizer ? sanitizer : ""),
           true);

    /* Resolved here, since each process may start in another directory. */
    const struct settings *given = settings();
    if (given->complaints)
        fputs(given->complaints, stderr);
    if (given->log)
        setenv("GPUSHIM_LOG", given->log, true);
    if (given->json)
        setenv("GPUSHIM_JSON", given->json, true);
    /* So that a clean run, too, leaves a log for `gpushim report`. */
    if (given->json && !strchr(given->json, '%'))
        create_log(given->json);
    else if (given->json)
        check_directory_of(given->json);
    if (given->suppress && !equals(given->suppress, getenv("GPUSHIM_SUPPRESS")))
        setenv("GPUSHIM_SUPPRESS", format(command_arena, "%s", given->suppress), true);
}

/* Parsed apart, since settings() keeps what it first saw. */
bool shim_is_off(void) {
    struct settings given;
    settings_parse(environ, command_arena, &given);
    return given.level == LEVEL_OFF;
}
