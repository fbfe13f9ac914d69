/* The driver is there, and the machine gives it no GPU. */
#include "checks/check.h"
#include "fixes/installation.h"

struct facts {
    bool start_failed;
    struct host host;
};

enum {
    NONE_ON_BUS = 1,
    MODULE_NOT_LOADED,
    CONTROL_NODE_CLOSED,
    GPU_NODES_CLOSED,
    GPU_FAILED_TO_START,
    UNKNOWN,
};

static void gather(struct inquiry *inquiry, struct facts *facts) {
    facts->start_failed = inquiry->start_failed;
    host_read(inquiry->arena, &facts->host);
}

static int judge(const struct facts *facts) {
    const struct host *host = &facts->host;
    bool lacks_module = host->control_error && !host->module_release;
    if (!facts->start_failed)
        return NO_RULE;
    if (host->has_other_nodes)
        return UNKNOWN;
    if (lacks_module && host->pci_is_visible && !host->pci_gpus)
        return NONE_ON_BUS;
    if (lacks_module && !host->container)
        return MODULE_NOT_LOADED;
    if (host->control_error)
        return CONTROL_NODE_CLOSED;
    if (host_failed_gpu(host))
        return GPU_FAILED_TO_START;
    return host->gpu_count && !host_usable_gpus(host) ? GPU_NODES_CLOSED : UNKNOWN;
}

static void describe(struct inquiry *inquiry, const struct facts *facts, int rule,
                     struct finding *finding) {
    const struct host *host = &facts->host;
    struct installation found;
    add_machine(finding, host);
    if (rule == NONE_ON_BUS) {
        finding_headline(finding, "this machine has no NVIDIA GPU");
        finding_fix(finding,
                    "run it on a machine that has one; on a cluster, that is not the login node");
        fix_by_using_cpu(finding);
    } else if (rule == MODULE_NOT_LOADED) {
        finding_headline(finding, "NVIDIA's kernel module is not loaded");
        finding_fix(finding,
                    "load it (needs root); after a kernel update it may have to be rebuilt");
        finding_command(finding, "shell", "sudo modprobe nvidia");
    } else if (rule == CONTROL_NODE_CLOSED) {
        explain_closed_node(finding, host, "/dev/nvidiactl", host->control_error);
    } else if (rule == GPU_FAILED_TO_START) {
        finding_headline(
            finding, "likely, the GPU at %s failed to start: the kernel module has no UUID for it",
            host_failed_gpu(host)->pci);
        finding_fix(
            finding,
            "find the reason in the kernel log, and show it to the machine's administrator");
        finding_command(finding, "shell", "dmesg | grep NVRM");
    } else if (rule == GPU_NODES_CLOSED) {
        explain_closed_node(finding, host, host->gpus[0].node, host->gpus[0].node_error);
    } else {
        finding_headline(finding, "the driver finds no GPU, and gpushim does not know why");
        add_visible_devices(finding);
        installation_in_use(finding->arena, &found);
        add_libcuda(finding, &found);
        finding_fix(
            finding,
            "see whether the driver lists the GPUs, with any MIG instances, or has logged a fault");
        finding_command(finding, "shell", "nvidia-smi -L; dmesg | grep NVRM");
    }
}

CHECK(no_device, .diagnosis = DIAGNOSIS_NO_DEVICE, .codes = {CUDA_ERROR_NO_DEVICE},
      .stage = STAGE_PLAIN);
