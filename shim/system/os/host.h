/* What the machine shows of its GPUs and its driver, without asking CUDA. */
#pragma once

#include "base/text.h"

struct host_gpu {
    const char *name, *uuid, *pci;
    const char *node;
    int node_error; /* errno from opening it, or 0 */
};

enum profiling {
    PROFILING_UNKNOWN,
    PROFILING_OPEN,
    PROFILING_RESTRICTED,
};

struct host {
    const char *module_release; /* the kernel module's; NULL if it does not show */
    bool has_other_nodes;       /* WSL and Tegra, where the other fields do not apply */
    int control_error, uvm_error;
    bool pci_is_visible;
    int pci_gpus, pci_switches;
    int gpu_count;
    struct host_gpu gpus[32]; /* those that the module knows, in nvidia-smi's order */
    const char *container;    /* "Docker", "Apptainer" and so on; NULL outside one */
    enum profiling profiling;
    bool is_root, may_profile; /* the latter: it has CAP_SYS_ADMIN or CAP_PERFMON */
    bool in_user_namespace;    /* where capabilities mean nothing to the driver */
};

void host_read(struct arena *arena, struct host *host);

/* The GPUs whose device nodes can be opened. */
int host_usable_gpus(const struct host *host);

/* One that the module could not start, and so has no UUID for; or NULL. */
const struct host_gpu *host_failed_gpu(const struct host *host);

bool host_is_wsl(void);
bool host_is_jetson(void);
