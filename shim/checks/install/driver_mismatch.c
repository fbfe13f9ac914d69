/* A libcuda that does not match the kernel module. */
#include "checks/check.h"
#include "fixes/installation.h"

struct facts {
    int code;
};

enum {
    RELEASES_DIFFER = 1,
    COMPAT_NOT_ALLOWED,
};

static void gather(struct inquiry *inquiry, struct facts *facts) {
    facts->code = inquiry->code;
}

static int judge(const struct facts *facts) {
    return facts->code == CUDA_ERROR_SYSTEM_DRIVER_MISMATCH           ? RELEASES_DIFFER
           : facts->code == CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE ? COMPAT_NOT_ALLOWED
                                                                      : NO_RULE;
}

static void describe(struct inquiry *inquiry, const struct facts *facts, int rule,
                     struct finding *finding) {
    struct installation found;
    installation_in_use(finding->arena, &found);
    const char *module = found.host.module_release;
    const char *matching = matching_libcuda(&found);
    bool is_in_compat_directory = contains(found.libcuda, "compat");
    if (rule == COMPAT_NOT_ALLOWED)
        finding_headline(
            finding,
            "a libcuda newer than the kernel module was loaded, which this GPU does not allow");
    else if (module && found.release && !equals(module, found.release))
        finding_headline(finding, "libcuda is release %s, and the kernel module is %s",
                         found.release, module);
    else
        finding_headline(finding, "libcuda and the kernel module are incompatible");
    add_libcuda(finding, &found);
    add_machine(finding, &found.host);
    /* A driver update with no reboot also looks like a newer libcuda over an older module. */
    if (found.libcuda && (matching || is_in_compat_directory))
        fix_by_unhiding(finding, &found);
    if (matching)
        fix_by_choosing(finding, matching);
    else if (found.host.container)
        fix_by_passing_gpus_in(finding, &found.host);
    else if (!is_in_compat_directory)
        finding_fix(
            finding,
            "reboot, if the driver has been updated since the machine started (needs root)");
    if ((rule == COMPAT_NOT_ALLOWED || is_in_compat_directory) && !matching)
        finding_note(
            finding, "note",
            "forward compatibility needs a data-center GPU, and a libcuda newer than the module");
}

CHECK(driver_mismatch, .diagnosis = DIAGNOSIS_DRIVER_MISMATCH, .stage = STAGE_INSTALLATION);
