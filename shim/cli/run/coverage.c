#include "cli/run/coverage.h"

#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/common/commands.h"
#include "image/elf.h"
#include "system/os/file.h"

enum {
    MOST_VISITED = 512,
};

static const char *name_of(struct arena *arena, int pid) {
    const char *name = file_read(arena, format(arena, "/proc/%d/comm", pid)).data;
    return format(arena, "%.*s", (int)strcspn(name, "\n"), name);
}

/* A process that is just starting has the variable and not yet the library, and one that has set
 * its title has the library and not the variable. */
static bool lacks_shim(int pid, const char *library) {
    return process_file_mentions(pid, "environ", '\0', library) < 1 &&
           process_file_mentions(pid, "maps", '\n', "libgpushim") == 0 &&
           process_file_mentions(pid, "maps", '\n', "/libc") == 1 &&
           process_file_mentions(pid, "environ", '\0', library) < 1;
}

void coverage_sample(struct coverage *coverage, struct descendants job, const char *library) {
    SCRATCH_ARENA(scratch);
    const char *name = name_of(&scratch, *job.pids);
    if (!equals(name, coverage->watched_name) &&
        process_file_mentions(*job.pids, "maps", '\n', "libgpushim") == 1)
        snprintf(coverage->watched_name, sizeof coverage->watched_name, "%s", name);
    for (size_t at = 0; at < MIN(job.count, MOST_VISITED) && !coverage->unwatched_descendant;
         at++) {
        if (lacks_shim(job.pids[at], library))
            coverage->unwatched_descendant = name_of(command_arena, job.pids[at]);
        else if (at && !coverage->has_watched_descendant)
            coverage->has_watched_descendant =
                process_file_mentions(job.pids[at], "maps", '\n', "libgpushim") == 1;
    }
}

void coverage_see_command(struct coverage *coverage, const struct value *line) {
    const char *name = string_of(line, "name");
    coverage->was_seen = true;
    snprintf(coverage->seen_as, sizeof coverage->seen_as, "%s", name ? name : "");
    coverage->was_seen_to_exit = is_set(line, "exiting");
}

static const char *on_path(struct arena *arena, const char *command) {
    for (const char *at = strchr(command, '/') ? NULL : getenv("PATH"); at && *at;
         at += *at == ':') {
        int length = (int)strcspn(at, ":");
        const char *path = format(arena, "%.*s/%s", length, at, command);
        if (!access(path, X_OK))
            return path;
        at += length;
    }
    return command;
}

static const char *obstacle(const char *path) {
    struct stat status;
    struct bytes file;
    if (!stat(path, &status) && status.st_mode & (S_ISUID | S_ISGID))
        return "is setuid or setgid, so the loader ignores LD_PRELOAD";
    bool is_elf = file_map(path, &file) && elf_is(file);
    struct bytes interpreter = is_elf ? elf_section_named(file, ".interp") : (struct bytes){0};
    const char *found = !is_elf                               ? NULL
                        : u8_at(file, EI_CLASS) != ELFCLASS64 ? "is a 32-bit program"
                        : !interpreter.size ? "is statically linked, so nothing can be preloaded"
                        : memmem(interpreter.data, interpreter.size, "musl", 4)
                            ? "uses musl, and gpushim needs glibc"
                            : NULL;
    file_unmap(file);
    return found ? found : "did not load gpushim";
}

const char *coverage_gap(const struct coverage *coverage, int pid, const char *command) {
    struct arena *arena = command_arena;
    const char *last = name_of(arena, pid);
    /* A launcher that cannot be watched may still pass the preload on. */
    if (!coverage->was_seen && !coverage->has_watched_descendant)
        return format(arena, "%s %s", command, obstacle(on_path(arena, command)));
    if (coverage->unwatched_descendant)
        return format(arena, "%s ran without gpushim, since LD_PRELOAD was not passed on",
                      coverage->unwatched_descendant);
    if (!coverage->was_seen || coverage->was_seen_to_exit || !*last ||
        equals(coverage->seen_as, last) || equals(coverage->watched_name, last))
        return NULL;
    return format(arena,
                  "likely, %s started %s without gpushim: LD_PRELOAD was lost, or that is a "
                  "static, setuid or musl program",
                  coverage->seen_as, last);
}
