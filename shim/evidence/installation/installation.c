#include "evidence/installation/installation.h"

#include "evidence/inquiry/gpu.h"
#include "evidence/places/place.h"
#include "record/resources/start.h"
#include "system/os/file.h"

void installation_read(struct arena *arena, const char *libcuda, int version,
                       struct installation *found) {
    struct library_list copies = {0};
    *found = (struct installation){.libcuda = libcuda,
                                   .release = libcuda_release(arena, libcuda),
                                   .version = version,
                                   .runtime_major = start_refused_runtime};
    host_read(arena, &found->host);
    libraries_find(arena, "libcuda.so.1", NULL, &copies);
    /* Where containers and WSL put it, which the loader may not have been told. */
    libraries_look_in(arena, "libcuda.so.1",
                      "/usr/local/nvidia/lib64:/usr/lib/wsl/lib:/.singularity.d/libs", NULL,
                      &copies);
    for (int i = 0; i < copies.count; i++) {
        const struct library_file *library = &copies.libraries[i];
        if (libcuda && file_identity(library->path) == file_identity(libcuda)) {
            found->found_by = i == 0 ? library->found_by : NULL;
            continue;
        }
        found->other_releases[found->others.count] = libcuda_release(arena, library->path);
        found->others.libraries[found->others.count++] = *library;
    }
}

void installation_in_use(struct arena *arena, struct installation *found) {
    installation_read(arena, driver_path(arena), driver_version(), found);
}

const char *matching_libcuda(const struct installation *installation) {
    for (int i = 0; i < installation->others.count; i++)
        if (equals(installation->other_releases[i], installation->host.module_release))
            return installation->others.libraries[i].path;
    return NULL;
}

const char *visible_devices(void) {
    return start_get() ? start_get()->visible_devices : getenv("CUDA_VISIBLE_DEVICES");
}

static const char *assignment(struct arena *arena, const char *value) {
    return value ? format(arena, "CUDA_VISIBLE_DEVICES=%s", shell_quote(arena, value))
                 : "CUDA_VISIBLE_DEVICES unset";
}

void add_visible_devices(struct finding *finding) {
    struct arena *arena = finding->arena;
    const char *then = visible_devices();
    const char *now = copy_string(arena, getenv("CUDA_VISIBLE_DEVICES"));
    if (start_is_outdated()) {
        struct place started = place_of(arena, start_get()->origin);
        if (started.call)
            finding_add(finding, "started", place_value(arena, started), "start",
                        "CUDA was started by %s", call_at_text(finding, started));
        finding_add(finding, "visible_devices", value_text(arena, then), "then", "%s",
                    assignment(arena, then));
        finding_add(finding, "visible_devices_now", value_text(arena, now), "now",
                    "%s, too late to take effect", assignment(arena, now));
    } else if (then) {
        finding_add(finding, "visible_devices", value_text(arena, then), "env", "%s",
                    assignment(arena, then));
    } else {
        finding_set(finding, "visible_devices", value_text(arena, NULL));
    }
}

void add_machine(struct finding *finding, const struct host *host) {
    struct arena *arena = finding->arena;
    struct text text = text_new(arena);
    struct value *machine = value_object(arena);
    value_set_text(machine, "module", host->module_release);
    value_set_text(machine, "container", host->container);
    if (host->pci_is_visible)
        value_set_int(machine, "pci_gpus", host->pci_gpus);
    if (host->pci_is_visible && !host->has_other_nodes)
        text_add(&text, "%d NVIDIA GPU%s on the PCI bus", host->pci_gpus,
                 plural((uint64_t)host->pci_gpus));
    if (host->module_release)
        text_join(&text, ", ", format(arena, "kernel module %s", host->module_release));
    else if (!host->has_other_nodes && host->control_error)
        text_join(&text, ", ", "no kernel module found");
    if (host->container)
        text_join(&text, ", ", format(arena, "inside a container (%s)", host->container));
    if (text.length)
        finding_add(finding, "machine", machine, "machine", "%s", text.data);
    else
        finding_set(finding, "machine", machine);
}

void add_libcuda(struct finding *finding, const struct installation *installation) {
    struct arena *arena = finding->arena;
    struct value *libcuda = finding_set(finding, "libcuda", value_object(arena));
    value_set_text(libcuda, "path", installation->libcuda);
    value_set_text(libcuda, "found_by", installation->found_by);
    if (installation->libcuda) {
        struct text text = text_new(arena);
        if (installation->release)
            text_add(&text, "release %s, ", installation->release);
        if (installation->version)
            text_add(&text, "for CUDA up to %s, ", cuda_version_text(arena, installation->version));
        finding_note(finding, "libcuda", "%s", installation->libcuda);
        finding_note(finding, "", "%sfound through %s", text.data,
                     installation->found_by ? installation->found_by
                                            : "the program's own search path, or a preload");
    }
    struct value *others = value_set(libcuda, "others", value_array(arena));
    for (int i = 0; i < installation->others.count; i++) {
        const char *path = installation->others.libraries[i].path;
        const char *release = installation->other_releases[i];
        finding_add_item(finding, others, value_text(arena, path),
                         installation->libcuda ? "hides" : "unused", "%s%s%s", path,
                         release ? ", release " : "", release ? release : "");
    }
    if (installation->runtime_major)
        finding_set(finding, "runtime_major", value_int(arena, installation->runtime_major));
}
