/* The GPU or its driver has failed, whatever kernel was running. */
#include "checks/check.h"

struct facts {
    int code;
    int xid;
    struct gpu_health health;
};

enum {
    BY_XID = 1,
    BY_CODE,
    BY_RECOVERY_ACTION,
    BY_COUNTERS,
};

/* These come from the hardware as often as from a program. */
static bool is_ambiguous(int code) {
    return code == CUDA_ERROR_LAUNCH_FAILED || code == CUDA_ERROR_UNKNOWN || code == CODE_CONTAINED;
}

static bool names_hardware(int code) {
    return code == CUDA_ERROR_ECC_UNCORRECTABLE || code == CUDA_ERROR_NVLINK_UNCORRECTABLE;
}

static void gather(struct inquiry *inquiry, struct facts *facts) {
    int code = facts->code = inquiry->code;
    bool is_seen_by_watcher = code == NO_CODE;
    if (!names_hardware(code) &&
        (!inquiry->cuda_works ||
         !(is_seen_by_watcher || is_ambiguous(code) || code_is_kernel_fault(code))))
        return;
    facts->xid = inquiry_hardware(inquiry)->notified.xid;
    facts->health = inquiry_hardware(inquiry)->health;
}

/* NVML reports on the whole GPU since the driver was loaded, so its counts may come from another
 * process. */
static int judge(const struct facts *facts) {
    enum xid_kind kind = xid_of(facts->xid).kind;
    if (kind == XID_HARDWARE)
        return BY_XID;
    if (names_hardware(facts->code))
        return BY_CODE;
    if (facts->health.needs && facts->code != CUDA_ERROR_ASSERT)
        return BY_RECOVERY_ACTION;
    return (facts->health.uncorrectable_errors || facts->health.must_drain) &&
                   kind != XID_PROGRAM && (is_ambiguous(facts->code) || kind == XID_CLEAN_UP)
               ? BY_COUNTERS
               : NO_RULE;
}

static void describe(struct inquiry *inquiry, const struct facts *facts, int rule,
                     struct finding *finding) {
    struct xid xid = xid_of(facts->xid);
    const char *trouble = health_text(finding->arena, &facts->health);
    const char *what = rule == BY_XID               ? xid.meaning
                       : rule == BY_COUNTERS        ? "likely failed"
                       : rule == BY_RECOVERY_ACTION ? trouble
                       : facts->code == CUDA_ERROR_ECC_UNCORRECTABLE
                           ? "had an uncorrectable memory error"
                           : "had an NVLink error";
    describe_hardware_fault(finding, inquiry_hardware(inquiry), what,
                            rule == BY_XID ? xid.action : ACTION_RESET_GPU);
    if (rule == BY_XID || rule == BY_CODE)
        finding_headline(finding, "%s; the running kernel is not the cause", finding->summary);
}

CHECK(hardware_fault, .diagnosis = DIAGNOSIS_HARDWARE_FAULT, .stage = STAGE_HARDWARE);
