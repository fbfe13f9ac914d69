#include "diagnose/machine.h"

static const char *assignment(struct arena *arena, const char *value) {
    return value ? format(arena, "CUDA_VISIBLE_DEVICES=%s", shell_quote(arena, value))
                 : "CUDA_VISIBLE_DEVICES unset";
}

void describe_visible_devices(struct finding *finding, const struct facts *facts) {
    const struct start_facts *start = &facts->start;
    json_text(&finding->evidence, "visible_devices", start->visible_devices);
    if (start->outdated) {
        describe_start(finding, facts);
        finding_row(finding, "then", "%s", assignment(finding->arena, start->visible_devices));
        finding_row(finding, "now", "%s, too late to count",
                    assignment(finding->arena, start->visible_devices_now));
        json_text(&finding->evidence, "visible_devices_now", start->visible_devices_now);
    } else if (start->visible_devices) {
        finding_row(finding, "env", "%s", assignment(finding->arena, start->visible_devices));
    }
}

void describe_machine(struct finding *finding, const struct facts *facts) {
    struct arena *arena = finding->arena;
    struct text *json = &finding->evidence;
    const struct host *host = &facts->start.host;
    struct text text = text_new(arena);
    if (host->pci_is_visible && !host->has_other_nodes)
        text_add(&text, "%d NVIDIA GPU%s on the PCI bus", host->pci_gpus,
                 plural((uint64_t)host->pci_gpus));
    if (host->module_release)
        text_join(&text, ", ", format(arena, "kernel module %s", host->module_release));
    else if (!host->has_other_nodes && host->control_error)
        text_join(&text, ", ", "no kernel module in sight");
    if (host->container)
        text_join(&text, ", ", format(arena, "inside a container (%s)", host->container));
    if (text.length)
        finding_row(finding, "machine", "%s", text.data);
    json_open(json, "machine", '{');
    json_text(json, "module", host->module_release);
    json_text(json, "container", host->container);
    if (host->pci_is_visible)
        json_int(json, "pci_gpus", host->pci_gpus);
    json_close(json, '}');
}

void describe_libcuda(struct finding *finding, const struct facts *facts) {
    struct arena *arena = finding->arena;
    struct text *json = &finding->evidence;
    const struct start_facts *start = &facts->start;
    json_open(json, "libcuda", '{');
    json_text(json, "path", start->libcuda);
    json_text(json, "found_by", start->found_by);
    if (start->libcuda) {
        struct text text = text_new(arena);
        if (facts->driver_release)
            text_add(&text, "release %s, ", facts->driver_release);
        if (facts->driver_version)
            text_add(&text, "for CUDA up to %s, ", cuda_version_text(arena, facts->driver_version));
        finding_row(finding, "libcuda", "%s", start->libcuda);
        finding_row(finding, "", "%sfound through %s", text.data,
                    start->found_by ? start->found_by
                                    : "the program's own search path, or a preload");
    }
    json_open(json, "others", '[');
    for (int i = 0; i < start->others.count; i++) {
        const char *release = start->other_releases[i];
        finding_row(finding,
                    i                ? ""
                    : start->libcuda ? "hides"
                                     : "unused",
                    "%s%s%s", start->others.libraries[i].path, release ? ", release " : "",
                    release ? release : "");
        json_text(json, NULL, start->others.libraries[i].path);
    }
    json_close(json, ']');
    json_close(json, '}');
    if (start->runtime_major)
        json_int(json, "runtime_major", start->runtime_major);
}

void fix_by_passing_gpus_in(struct finding *finding, const struct host *host) {
    finding_fix(finding, "start the container with the host's GPUs and driver");
    if (equals(host->container, "Apptainer"))
        finding_command(finding, "Apptainer", "--nv");
    else if (equals(host->container, "Kubernetes"))
        finding_command(finding, "Kubernetes", "resources: {limits: {nvidia.com/gpu: 1}}");
    else if (equals(host->container, "Podman"))
        finding_command(finding, "Podman", "--device nvidia.com/gpu=all");
    else
        finding_command(finding, "Docker", "--gpus all");
}

void fix_by_using_cpu(struct finding *finding) {
    finding_fix(finding, "if the CPU is what you want, say so, and this is not reported");
    finding_command(finding, "shell", "CUDA_VISIBLE_DEVICES=-1");
}
