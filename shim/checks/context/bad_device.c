/* A device number that this process does not have. */
#include "checks/check.h"
#include "evidence/installation/installation.h"
#include "record/resources/start.h"
#include "system/os/process.h"

struct facts {
    bool names_device;
    int device, gpu_count;
};

enum {
    NO_SUCH_DEVICE = 1,
};

static void gather(struct inquiry *inquiry, struct facts *facts) {
    const struct gpu *gpus;
    facts->names_device = call_has(inquiry->call, ARG_DEVICE);
    facts->device = call_int(inquiry->call, ARG_DEVICE);
    facts->gpu_count = inquiry->cuda_works ? driver_gpus(&gpus) : 0;
}

static int judge(const struct facts *facts) {
    bool exists = facts->device >= 0 && facts->device < facts->gpu_count;
    return facts->names_device && facts->gpu_count && !exists ? NO_SUCH_DEVICE : NO_RULE;
}

/* Wrapping the rank around would put two ranks on one GPU, which NCCL refuses. */
static void add_fixes(struct finding *finding, const struct facts *facts) {
    int local_rank = process_local_rank();
    if (facts->device == process_rank() && local_rank >= 0 && local_rank < facts->gpu_count) {
        finding_fix(finding,
                    "choose the device by the local rank, %d, not by the rank in the whole job",
                    local_rank);
    } else if (facts->device > 0 &&
               facts->device == (local_rank >= 0 ? local_rank : process_rank())) {
        finding_fix(
            finding,
            "the job has more ranks on this host than GPUs: start at most %d, or ask for more GPUs",
            facts->gpu_count);
        if (getenv("TORCHELASTIC_RUN_ID"))
            finding_command(finding, "torchrun", "--nproc-per-node=%d", facts->gpu_count);
        if (visible_devices() && facts->gpu_count == 1)
            finding_fix(
                finding,
                "if CUDA_VISIBLE_DEVICES gives each rank a GPU of its own, use device 0 in all");
    } else if (facts->gpu_count == 1) {
        finding_fix(finding, "use device 0");
    } else {
        finding_fix(finding, "use a device from 0 to %d", facts->gpu_count - 1);
    }
}

static void describe(struct inquiry *inquiry, const struct facts *facts, int rule,
                     struct finding *finding) {
    finding_headline(finding, "there is no device %d: this process sees %d GPU%s", facts->device,
                     facts->gpu_count, plural((uint64_t)facts->gpu_count));
    cause_at_call(finding, inquiry);
    finding_set(finding, "device", value_int(finding->arena, facts->device));
    finding_set(finding, "device_count", value_int(finding->arena, facts->gpu_count));
    for (int i = 0; i < MIN(facts->gpu_count, 8); i++)
        finding_add_item(finding, NULL, NULL, "visible", "device %d: %s", i, driver_gpu(i)->name);
    add_visible_devices(finding);
    if (visible_devices())
        finding_note(finding, "", "the GPUs that it lists are renumbered from 0");
    if (start_is_outdated())
        finding_fix(finding, "set CUDA_VISIBLE_DEVICES before CUDA starts: it is read only once");
    add_fixes(finding, facts);
}

CHECK(bad_device, .diagnosis = DIAGNOSIS_BAD_DEVICE, .codes = {CUDA_ERROR_INVALID_DEVICE});
