#include "cli/run/library_link.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/common/commands.h"
#include "system/os/file.h"

/* Whoever can write to a directory above the link can replace it once a cleaner has removed it.
 * That rules out /tmp and /var/tmp, whatever the link's name. */
static bool is_closed_to_others(const char *directory) {
    struct stat status;
    for (;; directory = directory_of(command_arena, directory)) {
        if (lstat(directory, &status) || !S_ISDIR(status.st_mode) ||
            (status.st_uid && status.st_uid != geteuid()) || status.st_mode & (S_IWGRP | S_IWOTH))
            return false;
        if (equals(directory, "/"))
            return true;
    }
}

/* The link stays, for processes that outlive the run. */
static const char *link_in(const char *parent, const char *name, const char *library) {
    char target[PATH_MAX] = "";
    parent = starts_with(parent, "/") ? real_path(command_arena, parent) : NULL;
    if (!parent || strpbrk(parent, ": ") || !is_closed_to_others(parent))
        return NULL;
    const char *directory =
        format(command_arena, "%s/%s-%016" PRIx64, parent, name, hash_string(0, library));
    const char *link = format(command_arena, "%s/%s", directory, file_name(library));
    mkdir(directory, 0755);
    if (!is_closed_to_others(directory) || chmod(directory, 0755))
        return NULL;
    (void)!symlink(library, link);
    return readlink(link, target, sizeof target - 1) > 0 && equals(target, library) ? link : NULL;
}

/* This lasts only as long as `run`. After that, no user but root could open another user's file by
 * that name. */
static const char *open_descriptor_of(const char *library) {
    int descriptor = geteuid() ? open(library, O_RDONLY | O_CLOEXEC) : -1;
    return descriptor < 0 ? NULL : format(command_arena, "/proc/%d/fd/%d", getpid(), descriptor);
}

const char *preloadable_path(const char *library) {
    const char *home = getenv("HOME");
    const char *path = strpbrk(library, ": ") ? link_in("/run", "gpushim", library) : library;
    path = path || !home ? path
                         : link_in(format(command_arena, "%s/.cache", home), "gpushim", library);
    path = path ? path : link_in(home, ".gpushim", library);
    path = path ? path : open_descriptor_of(library);
    if (!path)
        exit(complain("LD_PRELOAD cannot take %s, and no link to it can be made in /run or HOME; "
                      "move gpushim to a path with no space or colon",
                      library));
    return path;
}
