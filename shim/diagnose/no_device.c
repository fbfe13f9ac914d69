/* no-device and device-unavailable: the driver is there, and has no GPU to give. */
#include <errno.h>
#include <stdlib.h>

#include "base/codes.h"
#include "diagnose/diagnose.h"
#include "diagnose/machine.h"

static void blame(const struct facts *facts, struct finding *finding, enum diagnosis diagnosis,
                  const char *summary) {
    finding_begin(finding, diagnosis, "%s", summary);
    finding_cause(finding, "%s", summary);
    describe_machine(finding, facts);
}

static const char *item_at(struct arena *arena, const char *list) {
    list += strspn(list, " ");
    return format(arena, "%.*s", (int)strcspn(list, ","), list);
}

static bool has_duplicate(struct arena *arena, const char *list) {
    for (const char *one = list; one; one = strchr(one, ',') ? strchr(one, ',') + 1 : NULL) {
        for (const char *other = one; (other = strchr(other, ','));) {
            struct arena scratch = *arena;
            if (equals(item_at(&scratch, one), item_at(&scratch, ++other)))
                return true;
        }
    }
    return false;
}

static int gpus_with_prefix(const struct host *host, const char *prefix) {
    int count = 0;
    for (int i = 0; i < host->gpu_count; i++)
        count += starts_with(host->gpus[i].uuid, prefix);
    return count;
}

/* The list ends at its first bad item, so only that of the first can hide every GPU. */
static const char *flaw_in_variable(struct arena *arena, const struct facts *facts) {
    const char *value = facts->start.visible_devices;
    const struct host *host = &facts->start.host;
    if (!value)
        return NULL;
    const char *first = item_at(arena, value);
    int usable = host_usable_gpus(host);
    if (facts->code == CODE_INVALID_DEVICE)
        return has_duplicate(arena, value) ? "names a GPU twice, which hides them all" : NULL;
    if (!*value || *first == '-')
        return "hides every GPU";
    if (*first == '"' || *first == '\'')
        return "has quotes in its value, which hides every GPU";
    if (starts_with(first, "GPU-"))
        return !host->gpu_count || gpus_with_prefix(host, first) == 1 ? NULL
               : gpus_with_prefix(host, first)
                   ? "starts with a UUID that is cut too short to name one GPU"
                   : "starts with a UUID that no GPU here has";
    if (*first < '0' || *first > '9')
        return starts_with(first, "MIG-")
                   ? NULL
                   : "starts with neither a number nor a UUID, which hides every GPU";
    return usable && strtol(first, NULL, 10) >= usable
               ? format(arena, "asks for GPU %s, and there %s only %d here", first,
                        usable == 1 ? "is" : "are", usable)
               : NULL;
}

static bool is_hidden_by_variable(const struct facts *facts, struct finding *finding) {
    const char *flaw = flaw_in_variable(finding->arena, facts);
    if (!flaw)
        return false;
    bool outdated = facts->start.outdated;
    finding_begin(finding, DIAGNOSIS_NO_DEVICE, "CUDA_VISIBLE_DEVICES%s %s",
                  outdated ? ", as it was when CUDA started," : "", flaw);
    finding_cause(finding, "%s", flaw);
    describe_visible_devices(finding, facts);
    if (outdated)
        finding_fix(finding, "set it before CUDA starts: it is read only once");
    else
        finding_fix(
            finding,
            "list GPUs once each, by number from 0 or by UUID, as in CUDA_VISIBLE_DEVICES=0,1");
    finding_fix(finding, "use them all");
    finding_command(finding, "shell", "unset CUDA_VISIBLE_DEVICES");
    return true;
}

static void node_is_closed(const struct facts *facts, struct finding *finding,
                           enum diagnosis diagnosis, const char *node, int error) {
    const struct host *host = &facts->start.host;
    blame(facts, finding, diagnosis,
          error == ENOENT
              ? format(finding->arena, "%s does not exist", node)
              : format(finding->arena, "%s cannot be opened: %s", node, strerror(error)));
    json_text(&finding->evidence, "node", node);
    if (error == EACCES) {
        finding_fix(finding,
                    "get read and write access to it, often by joining the group that owns it");
        finding_command(finding, "check", "ls -l %s", node);
    } else if (host->container) {
        fix_by_passing_gpus_in(finding, host);
    } else if (error == EPERM) {
        finding_fix(finding, "ask the batch system for a GPU: a cgroup forbids this one");
        finding_command(finding, "Slurm", "--gpus=1");
    } else {
        finding_fix(
            finding,
            "load the modules and make the device nodes (needs root, unless the tool is setuid)");
        finding_command(finding, "shell", "nvidia-modprobe -c 0 -u");
    }
}

static bool machine_has_none(const struct facts *facts, struct finding *finding) {
    const struct host *host = &facts->start.host;
    if (host->has_other_nodes)
        return false;
    if (host->control_error && !host->module_release && host->pci_is_visible && !host->pci_gpus) {
        blame(facts, finding, DIAGNOSIS_NO_DEVICE, "this machine has no NVIDIA GPU");
        finding_fix(finding,
                    "run it on a machine that has one; on a cluster, that is not the login node");
        fix_by_using_cpu(finding);
    } else if (host->control_error && !host->module_release && !host->container) {
        blame(facts, finding, DIAGNOSIS_NO_DEVICE, "NVIDIA's kernel module is not loaded");
        finding_fix(finding,
                    "load it (needs root); after a kernel update it may have to be rebuilt");
        finding_command(finding, "shell", "sudo modprobe nvidia");
    } else if (host->control_error) {
        node_is_closed(facts, finding, DIAGNOSIS_NO_DEVICE, "/dev/nvidiactl", host->control_error);
    } else if (host->gpu_count && !host_usable_gpus(host)) {
        node_is_closed(facts, finding, DIAGNOSIS_NO_DEVICE, host->gpus[0].node,
                       host->gpus[0].node_error);
    } else {
        return false;
    }
    return true;
}

bool diagnose_no_device(const struct facts *facts, struct finding *finding) {
    if (!facts->start.failed ||
        (facts->code != CODE_NO_DEVICE && facts->code != CODE_INVALID_DEVICE))
        return false;
    if (is_hidden_by_variable(facts, finding))
        return true;
    if (facts->code != CODE_NO_DEVICE)
        return false;
    if (!machine_has_none(facts, finding)) {
        blame(facts, finding, DIAGNOSIS_NO_DEVICE,
              "the driver finds no GPU, and gpushim does not know why");
        describe_visible_devices(finding, facts);
        describe_libcuda(finding, facts);
        finding_fix(
            finding,
            "see whether the driver lists the GPUs, with any MIG instances, or has logged a fault");
        finding_command(finding, "shell", "nvidia-smi -L; dmesg | grep NVRM");
    }
    return true;
}

static void is_exclusive(const struct facts *facts, struct finding *finding, bool prohibited) {
    finding_begin(finding, DIAGNOSIS_DEVICE_UNAVAILABLE, "%s",
                  prohibited ? "this GPU's compute mode prohibits all use"
                             : "this GPU is in exclusive mode, and another process has it");
    finding_cause(finding, "mode");
    describe_gpu(finding, facts);
    describe_other_users(finding, facts);
    finding_fix(finding, "%suse another GPU; give each process its own",
                prohibited ? "" : "wait for it, or ");
    finding_fix(finding, "let processes share it (needs root)");
    finding_command(finding, "shell", "sudo nvidia-smi -i %s -c DEFAULT", facts->gpu->pci);
}

bool diagnose_unavailable(const struct facts *facts, struct finding *finding) {
    enum {
        PROHIBITED = 2,
    };
    const struct host *host = &facts->start.host;
    int code = facts->code;
    if (facts->start.compute_mode &&
        (code == CODE_DEVICE_UNAVAILABLE || code == CODE_INVALID_DEVICE)) {
        is_exclusive(facts, finding, facts->start.compute_mode == PROHIBITED);
    } else if (facts->start.failed && (code == CODE_UNKNOWN || code == CODE_OPERATING_SYSTEM) &&
               host->uvm_error && !host->control_error) {
        node_is_closed(facts, finding, DIAGNOSIS_DEVICE_UNAVAILABLE, "/dev/nvidia-uvm",
                       host->uvm_error);
    } else if (code == CODE_SYSTEM_NOT_READY) {
        blame(facts, finding, DIAGNOSIS_DEVICE_UNAVAILABLE,
              host->pci_switches
                  ? "the GPUs wait for the fabric manager to set up their NVSwitches"
                  : "likely, the GPUs wait for a fabric manager to set up their NVSwitches");
        finding_fix(
            finding,
            "start the fabric manager of the driver's exact release, on the host (needs root)");
        finding_command(finding, "shell", "sudo systemctl start nvidia-fabricmanager");
    } else if (code == CODE_ECC) {
        finding_begin(finding, DIAGNOSIS_DEVICE_UNAVAILABLE,
                      "the GPU's memory has an error that ECC could not correct");
        describe_gpu(finding, facts);
        finding_fix(
            finding,
            "use another GPU, and tell the administrator: this one needs a reset, or repair");
        finding_command(finding, "check", "nvidia-smi -q -d ECC,ROW_REMAPPER");
    } else if (code == CODE_DEVICE_UNAVAILABLE) {
        finding_begin(finding, DIAGNOSIS_DEVICE_UNAVAILABLE,
                      "the GPU refuses new work, and gpushim does not know why");
        describe_gpu(finding, facts);
        describe_other_users(finding, facts);
        finding_fix(
            finding,
            "look for an exclusive compute mode, an MPS server, a vGPU licence or a logged fault");
        finding_command(finding, "check", "nvidia-smi -q -d COMPUTE; dmesg | grep Xid");
    } else {
        return false;
    }
    return true;
}
