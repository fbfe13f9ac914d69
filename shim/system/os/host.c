#include "system/os/host.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "system/os/file.h"

#define DRIVER_DIRECTORY "/proc/driver/nvidia/"

static bool exists(const char *path) {
    return access(path, F_OK) == 0;
}

/* A cgroup's restrictions show only when the node is opened. */
static int open_error(const char *path) {
    int descriptor = open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK);
    return descriptor < 0 ? errno : close(descriptor);
}

static long number_in(struct arena *arena, const char *path) {
    struct arena scratch = *arena;
    return strtol(file_read(&scratch, path).data, NULL, 0);
}

/* "NVRM version: NVIDIA UNIX ... Kernel Module  580.65.06  Release Build" */
static const char *module_release(struct arena *arena) {
    const char *text = file_read(arena, DRIVER_DIRECTORY "version").data;
    for (const char *at = text; (at = strchr(at, ' ')); at++)
        if (strspn(at + 1, "0123456789") == 3 && at[4] == '.')
            return format(arena, "%.*s", (int)strspn(at + 1, "0123456789."), at + 1);
    return NULL;
}

static void count_pci_devices(struct arena *arena, struct host *host) {
    enum {
        NVIDIA = 0x10de,
        DISPLAY_CLASS = 0x03,
        OTHER_BRIDGE = 0x0680,
    };
    DIR *directory = opendir("/sys/bus/pci/devices");
    for (const struct dirent *entry; directory && (entry = readdir(directory));) {
        struct arena scratch = *arena;
        const char *device = format(&scratch, "/sys/bus/pci/devices/%s/", entry->d_name);
        long vendor = number_in(&scratch, format(&scratch, "%svendor", device));
        long class =
            vendor == NVIDIA ? number_in(&scratch, format(&scratch, "%sclass", device)) : 0;
        host->pci_is_visible |= vendor != 0;
        host->pci_gpus += class >> 16 == DISPLAY_CLASS;
        host->pci_switches += class >> 8 == OTHER_BRIDGE;
    }
    if (directory)
        closedir(directory);
}

static int by_pci(const void *left, const void *right) {
    return strcmp(((const struct host_gpu *)left)->pci, ((const struct host_gpu *)right)->pci);
}

static void list_gpus(struct arena *arena, struct host *host) {
    DIR *directory = opendir(DRIVER_DIRECTORY "gpus");
    for (const struct dirent *entry; directory && host->gpu_count < (int)COUNT_OF(host->gpus) &&
                                     (entry = readdir(directory));) {
        const char *text =
            file_read(arena, format(arena, DRIVER_DIRECTORY "gpus/%s/information", entry->d_name))
                .data;
        const char *name = text_field(arena, text, "Model:");
        const char *minor = text_field(arena, text, "Device Minor:");
        if (!name || !minor)
            continue;
        const char *node = format(arena, "/dev/nvidia%s", minor);
        host->gpus[host->gpu_count++] =
            (struct host_gpu){name, text_field(arena, text, "GPU UUID:"),
                              copy_string(arena, entry->d_name), node, open_error(node)};
    }
    if (directory)
        closedir(directory);
    qsort(host->gpus, (size_t)host->gpu_count, sizeof *host->gpus, by_pci);
}

static const char *container(void) {
    if (exists("/.singularity.d"))
        return "Apptainer";
    if (getenv("KUBERNETES_SERVICE_HOST"))
        return "Kubernetes";
    return exists("/run/.containerenv") ? "Podman" : exists("/.dockerenv") ? "Docker" : NULL;
}

static void read_privileges(struct arena *arena, struct host *host) {
    enum {
        SYS_ADMIN = 21,
        PERFMON = 38,
    };
    const char *restricted = text_field(arena, file_read(arena, DRIVER_DIRECTORY "params").data,
                                        "RmProfilingAdminOnly:");
    const char *capabilities =
        text_field(arena, file_read(arena, "/proc/self/status").data, "CapEff:");
    const char *users = file_read(arena, "/proc/self/uid_map").data;
    uint64_t effective = capabilities ? strtoull(capabilities, NULL, 16) : 0;
    host->profiling = !restricted          ? PROFILING_UNKNOWN
                      : *restricted == '0' ? PROFILING_OPEN
                                           : PROFILING_RESTRICTED;
    host->is_root = geteuid() == 0;
    host->may_profile = (effective >> SYS_ADMIN | effective >> PERFMON) & 1;
    host->in_user_namespace = *users && !contains(users, "4294967295");
}

void host_read(struct arena *arena, struct host *host) {
    *host = (struct host){
        .module_release = module_release(arena),
        .has_other_nodes = host_is_wsl() || host_is_jetson(),
        .control_error = open_error("/dev/nvidiactl"),
        .uvm_error = open_error("/dev/nvidia-uvm"),
        .container = container(),
    };
    count_pci_devices(arena, host);
    list_gpus(arena, host);
    read_privileges(arena, host);
}

int host_usable_gpus(const struct host *host) {
    int count = 0;
    for (int i = 0; i < host->gpu_count; i++)
        count += !host->gpus[i].node_error;
    return count;
}

const struct host_gpu *host_failed_gpu(const struct host *host) {
    for (int i = 0; i < host->gpu_count; i++)
        if ((!host->gpus[i].node_error || host->gpus[i].node_error == EIO) &&
            contains(host->gpus[i].uuid, "??"))
            return &host->gpus[i];
    return NULL;
}

bool host_is_wsl(void) {
    return exists("/dev/dxg") || getenv("WSL_DISTRO_NAME");
}

bool host_is_jetson(void) {
    return exists("/etc/nv_tegra_release");
}
