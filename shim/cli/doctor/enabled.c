#include "cli/doctor/enabled.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

#include "cli/common/child.h"
#include "cli/common/commands.h"
#include "cli/common/probe.h"
#include "cli/enable/files.h"

/* By a descriptor, since dlopen expands a $ in a path. */
static void load(void *library) {
    _exit(!dlopen(format(command_arena, "/proc/self/fd/%d", open(library, O_RDONLY)), RTLD_LAZY));
}

static bool loads(struct arena *arena, const char *library) {
    struct child child = child_run(arena, load, (void *)library, PROBE_SECONDS);
    return !child.timed_out && !child.status;
}

/* From the files alone, since doctor runs none of the environment's code. */
void add_enabled(struct finding *sheet, const struct python_paths *paths) {
    if (!paths->executable)
        return;
    const char *pth = *python_paths_match(paths, PTH_FILE);
    const char *library = pth ? files_library_of(pth) : NULL;
    bool is_enabled = library && loads(sheet->arena, library);
    finding_add(
        sheet, "enabled", value_bool(sheet->arena, is_enabled), "enabled", "%s",
        is_enabled ? format(sheet->arena, "yes, by %s", pth)
        : pth      ? format(sheet->arena,
                            "no: the library that %s names does not load; run gpushim enable again", pth)
                   : "no; gpushim enable would watch every Python process of this environment");
}
