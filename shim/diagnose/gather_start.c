/* How CUDA was started, on what machine, and with which libcuda. */
#include <stdlib.h>
#include <unistd.h>

#include "base/codes.h"
#include "diagnose/gather.h"
#include "state/start.h"
#include "system/file.h"

void gather_installation(struct arena *arena, const char *libcuda, struct facts *facts) {
    struct start_facts *start = &facts->start;
    struct library_list found = {0};
    host_read(arena, &start->host);
    start->libcuda = libcuda;
    start->injection = getenv("CUDA_INJECTION64_PATH");
    libraries_find(arena, "libcuda.so.1", NULL, &found);
    /* Where containers and WSL put it, which the loader may not have been told. */
    libraries_look_in(arena, "libcuda.so.1",
                      "/usr/local/nvidia/lib64:/usr/lib/wsl/lib:/.singularity.d/libs", NULL,
                      &found);
    for (int i = 0; i < found.count; i++) {
        const struct library *library = &found.libraries[i];
        if (start->libcuda && file_identity(library->path) == file_identity(start->libcuda)) {
            start->found_by = i == 0 ? library->found_by : NULL;
            continue;
        }
        start->other_releases[start->others.count] = libcuda_release(arena, library->path);
        start->others.libraries[start->others.count++] = *library;
    }
}

void gather_start(struct arena *arena, struct facts *facts) {
    struct start_facts *start = &facts->start;
    const struct start *record = start_get();
    bool is_profilers = facts->moment == MOMENT_PROFILER;
    start->failed = !is_profilers && !facts->initialized &&
                    (code_concerns_start(facts->code) || facts->code == CODE_OUT_OF_MEMORY);
    if (!is_profilers && !start->failed && !code_concerns_start(facts->code) &&
        facts->code != CODE_CALL_TOO_NEW)
        return;
    start->visible_devices = start->visible_devices_now =
        copy_string(arena, getenv("CUDA_VISIBLE_DEVICES"));
    if (record) {
        start->place = gather_place(arena, record->origin);
        start->pid = record->pid == getpid() ? 0 : record->pid;
        start->visible_devices = record->visible_devices;
        start->outdated = start_is_outdated();
    }
    if (facts->gpu && facts->arguments.role == ROLE_NEW_CONTEXT)
        start->compute_mode = driver_device_attribute(facts->gpu->ordinal, DEVICE_COMPUTE_MODE);
    gather_installation(arena, driver_path(arena), facts);
}
