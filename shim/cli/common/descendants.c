#include "cli/common/descendants.h"

#include <dirent.h>

#include "cli/common/commands.h"
#include "cli/common/table.h"
#include "system/os/file.h"

static void add(struct descendants *all, int pid) {
    all->pids = grow(all->pids, all->count, sizeof pid);
    all->pids[all->count++] = pid;
}

/* Each thread has its own list. */
static void add_children(struct descendants *all, int parent) {
    SCRATCH_ARENA(scratch);
    DIR *threads = opendir(format(&scratch, "/proc/%d/task", parent));
    for (const struct dirent *thread; threads && (thread = readdir(threads));) {
        struct arena inner = scratch;
        char *next =
            file_read(&inner, format(&inner, "/proc/%d/task/%s/children", parent, thread->d_name))
                .data;
        for (long child; (child = strtol(next, &next, 10));)
            add(all, (int)child);
    }
    if (threads)
        closedir(threads);
}

struct descendants descendants_of(int command) {
    struct descendants all = {0};
    add(&all, command);
    for (size_t at = 0; at < all.count; at++)
        add_children(&all, all.pids[at]);
    return all;
}

int process_file_mentions(int pid, const char *file, int separator, const char *part) {
    char path[64];
    char *entry = NULL;
    size_t capacity = 0;
    int found = -1;
    snprintf(path, sizeof path, "/proc/%d/%s", pid, file);
    FILE *stream = fopen(path, "re");
    while (stream && found < 1 && getdelim(&entry, &capacity, separator, stream) > 0)
        found = contains(entry, part);
    if (stream)
        fclose(stream);
    free(entry);
    return found;
}
