#include "fixes/installation.h"

#include <errno.h>

static const char *directory_of(struct arena *arena, const char *path) {
    return shell_quote(arena, format(arena, "%.*s", (int)MAX(file_name(path) - path - 1, 1), path));
}

void fix_by_installing(struct finding *finding, const struct host *host) {
    if (host->pci_is_visible && !host->pci_gpus && !host->has_other_nodes &&
        !host->module_release) {
        finding_fix(finding, "run it on a machine with an NVIDIA GPU; this one has none");
        fix_by_using_cpu(finding);
    } else if (host->container) {
        fix_by_passing_gpus_in(finding, host);
    } else if (host_is_wsl()) {
        finding_fix(finding,
                    "install NVIDIA's driver in Windows, and never a Linux driver inside WSL");
    } else {
        finding_fix(
            finding,
            "install NVIDIA's driver%s%s (needs root); the CUDA toolkit does not include libcuda",
            host->module_release ? " libraries, release " : "",
            host->module_release ? host->module_release : "");
    }
}

void fix_by_unhiding(struct finding *finding, const struct installation *installation) {
    const char *directory = directory_of(finding->arena, installation->libcuda);
    if (equals(installation->found_by, "LD_LIBRARY_PATH"))
        finding_fix(finding, "take %s out of LD_LIBRARY_PATH", directory);
    else if (equals(installation->found_by, "ld.so.cache"))
        finding_fix(finding, "take %s out of /etc/ld.so.conf.d, and run ldconfig (needs root)",
                    directory);
    else
        finding_fix(finding, "take %s out of the program's RPATH, or out of LD_PRELOAD", directory);
}

void fix_by_choosing(struct finding *finding, const char *libcuda) {
    finding_fix(finding, "have the loader find %s first", libcuda);
    finding_command(finding, "shell",
                    "export LD_LIBRARY_PATH=%s${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}",
                    directory_of(finding->arena, libcuda));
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
        finding_command(finding, "Docker", host_is_jetson() ? "--runtime=nvidia" : "--gpus all");
}

void fix_by_using_cpu(struct finding *finding) {
    finding_fix(finding, "if you want to run on the CPU, hide the GPUs to silence this report");
    finding_command(finding, "shell", "export CUDA_VISIBLE_DEVICES=-1");
}

void explain_closed_node(struct finding *finding, const struct host *host, const char *node,
                         int error) {
    if (error == ENOENT)
        finding_headline(finding, "%s does not exist", node);
    else
        finding_headline(finding, "%s cannot be opened: %s", node, strerror(error));
    finding_cause(finding, "%s %d", node, error);
    finding_set(finding, "node", value_text(finding->arena, node));
    if (error == EACCES) {
        finding_fix(finding,
                    "get read and write access to it, often by joining the group that owns it");
        finding_command(finding, "check", "ls -l %s", node);
    } else if (host->container) {
        fix_by_passing_gpus_in(finding, host);
        if (error == EPERM)
            finding_fix(
                finding,
                "if it had them, restart it: a reload of systemd on the host can take them away");
    } else if (error == EPERM) {
        finding_fix(finding, "ask the batch system for a GPU: a cgroup forbids this one");
        finding_command(finding, "Slurm", "--gpus=1");
    } else {
        finding_fix(
            finding,
            "load the modules and create the device nodes (needs root, unless the tool is setuid)");
        const char *minor = node + strcspn(node, "0123456789");
        if (contains(node, "uvm"))
            finding_command(finding, "shell", "nvidia-modprobe -c 0 -u");
        else
            finding_command(finding, "shell", "nvidia-modprobe -c 255 -c %s", *minor ? minor : "0");
    }
}
