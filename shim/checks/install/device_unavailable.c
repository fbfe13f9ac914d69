/* A GPU that is there, and cannot be used. */
#include "checks/check.h"
#include "evidence/memory/memory.h"
#include "fixes/installation.h"

struct facts {
    int code;
    CUcomputemode mode; /* of a GPU that a context is being made on */
    bool start_failed;
    int control_error, uvm_error; /* from opening the device nodes */
};

enum {
    EXCLUSIVE = 1,
    PROHIBITED,
    UVM_NODE_CLOSED,
    NO_FABRIC_MANAGER,
    UNKNOWN,
};

static void gather(struct inquiry *inquiry, struct facts *facts) {
    struct host host;
    facts->code = inquiry->code;
    facts->start_failed = inquiry->start_failed;
    if (inquiry->gpu && call_is(inquiry->call, CALL_CREATES_CONTEXT))
        facts->mode =
            driver_device_attribute(inquiry->gpu->ordinal, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE);
    if (!facts->start_failed)
        return;
    host_read(inquiry->arena, &host);
    facts->control_error = host.control_error;
    facts->uvm_error = host.uvm_error;
}

static int judge(const struct facts *facts) {
    int code = facts->code;
    if (facts->mode && (code == CUDA_ERROR_DEVICE_UNAVAILABLE || code == CUDA_ERROR_INVALID_DEVICE))
        return facts->mode == CU_COMPUTEMODE_PROHIBITED ? PROHIBITED : EXCLUSIVE;
    if (code == CUDA_ERROR_UNKNOWN || code == CUDA_ERROR_OPERATING_SYSTEM)
        return facts->start_failed && facts->uvm_error && !facts->control_error ? UVM_NODE_CLOSED
                                                                                : NO_RULE;
    return code == CUDA_ERROR_SYSTEM_NOT_READY     ? NO_FABRIC_MANAGER
           : code == CUDA_ERROR_DEVICE_UNAVAILABLE ? UNKNOWN
                                                   : NO_RULE;
}

static void add_gpu_and_its_users(struct finding *finding, const struct inquiry *inquiry) {
    struct gpu_usage usage = {0};
    show_gpu(finding, inquiry->gpu);
    if (inquiry->gpu && !inquiry->is_held)
        nvml_usage(finding->arena, inquiry->gpu->pci, false, &usage);
    add_other_processes(finding, &usage);
}

static void describe_machine(int rule, struct finding *finding) {
    struct host host;
    host_read(finding->arena, &host);
    add_machine(finding, &host);
    if (rule == UVM_NODE_CLOSED) {
        explain_closed_node(finding, &host, "/dev/nvidia-uvm", host.uvm_error);
        return;
    }
    finding_headline(finding, "%s fabric manager to set up NVSwitch",
                     host.pci_switches ? "the GPUs are waiting for the"
                                       : "likely, the GPUs still need a");
    finding_fix(finding,
                "start the fabric manager of the driver's exact release, on the host (needs root)");
    finding_command(finding, "shell", "sudo systemctl start nvidia-fabricmanager");
}

static void describe(struct inquiry *inquiry, const struct facts *facts, int rule,
                     struct finding *finding) {
    if (rule == EXCLUSIVE || rule == PROHIBITED) {
        finding_headline(finding, "%s",
                         rule == PROHIBITED
                             ? "this GPU's compute mode prohibits all use"
                             : "this GPU is in exclusive mode, and another process is using it");
        add_gpu_and_its_users(finding, inquiry);
        finding_fix(finding, "%suse another GPU; give each process its own",
                    rule == PROHIBITED ? "" : "wait for it, or ");
        finding_fix(finding, "let processes share it (needs root)");
        finding_command(finding, "shell", "sudo nvidia-smi -i %s -c DEFAULT", inquiry->gpu->pci);
    } else if (rule == UNKNOWN) {
        finding_headline(finding, "the GPU refuses new work, and gpushim does not know why");
        add_gpu_and_its_users(finding, inquiry);
        finding_fix(
            finding,
            "look for an exclusive compute mode, an MPS server, a vGPU license or a logged fault");
        finding_command(finding, "check", "nvidia-smi -q -d COMPUTE; dmesg | grep Xid");
    } else {
        describe_machine(rule, finding);
    }
}

CHECK(device_unavailable, .diagnosis = DIAGNOSIS_DEVICE_UNAVAILABLE,
      .codes = {CUDA_ERROR_DEVICE_UNAVAILABLE, CUDA_ERROR_INVALID_DEVICE, CUDA_ERROR_UNKNOWN,
                CUDA_ERROR_OPERATING_SYSTEM, CUDA_ERROR_SYSTEM_NOT_READY},
      .stage = STAGE_INSTALLATION);
