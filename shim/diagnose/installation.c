/* no-driver, stub-driver, driver-too-old and driver-mismatch: the wrong libcuda, or none. */
#include "base/codes.h"
#include "diagnose/diagnose.h"
#include "diagnose/machine.h"
#include "image/versions.h"

static void blame(const struct facts *facts, struct finding *finding, enum diagnosis diagnosis,
                  const char *summary) {
    finding_begin(finding, diagnosis, "%s", summary);
    describe_libcuda(finding, facts);
    describe_machine(finding, facts);
}

static const char *folder_of(struct arena *arena, const char *path) {
    return shell_quote(arena, format(arena, "%.*s", (int)MAX(file_name(path) - path - 1, 1), path));
}

static void fix_by_installing(struct finding *finding, const struct host *host) {
    if (host->pci_is_visible && !host->pci_gpus && !host->has_other_nodes &&
        !host->module_release) {
        finding_fix(finding, "run it on a machine with an NVIDIA GPU; this one has none");
        fix_by_using_cpu(finding);
    } else if (host->container) {
        fix_by_passing_gpus_in(finding, host);
    } else {
        finding_fix(
            finding,
            "install NVIDIA's driver%s%s (needs root); the CUDA toolkit does not include libcuda",
            host->module_release ? " libraries, release " : "",
            host->module_release ? host->module_release : "");
    }
}

static void fix_by_unhiding(struct finding *finding, const struct start_facts *start) {
    const char *folder = folder_of(finding->arena, start->libcuda);
    if (equals(start->found_by, "LD_LIBRARY_PATH"))
        finding_fix(finding, "take %s out of LD_LIBRARY_PATH", folder);
    else if (equals(start->found_by, "ld.so.cache"))
        finding_fix(finding, "take %s out of /etc/ld.so.conf.d, and run ldconfig (needs root)",
                    folder);
    else
        finding_fix(finding, "take %s out of the program's RPATH, or out of LD_PRELOAD", folder);
}

static void fix_by_choosing(struct finding *finding, const char *libcuda) {
    finding_fix(finding, "have the loader find %s first", libcuda);
    finding_command(finding, "shell",
                    "export LD_LIBRARY_PATH=%s${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}",
                    folder_of(finding->arena, libcuda));
}

/* A libcuda that goes with the kernel module, and was not loaded. */
static const char *matching_libcuda(const struct start_facts *start) {
    for (int i = 0; i < start->others.count; i++)
        if (equals(start->other_releases[i], start->host.module_release))
            return start->others.libraries[i].path;
    return NULL;
}

static void no_driver(const struct facts *facts, struct finding *finding) {
    const struct start_facts *start = &facts->start;
    blame(facts, finding, DIAGNOSIS_NO_DRIVER,
          "there is no CUDA driver: the loader finds no libcuda.so.1");
    if (start->others.count)
        fix_by_choosing(finding, start->others.libraries[0].path);
    else
        fix_by_installing(finding, &start->host);
}

static void stub_driver(const struct facts *facts, struct finding *finding) {
    blame(facts, finding, DIAGNOSIS_STUB_DRIVER,
          "the libcuda that was loaded is the toolkit's stub, which is only for linking");
    if (facts->start.libcuda)
        fix_by_unhiding(finding, &facts->start);
    if (!facts->start.others.count) {
        finding_row(finding, "note", "no real libcuda was found either");
        fix_by_installing(finding, &facts->start.host);
    }
}

static void too_old(const struct facts *facts, struct finding *finding) {
    struct arena *arena = finding->arena;
    const struct start_facts *start = &facts->start;
    int major = start->runtime_major;
    const char *supported =
        facts->driver_version ? cuda_version_text(arena, facts->driver_version) : "unknown";
    blame(facts, finding, DIAGNOSIS_DRIVER_TOO_OLD,
          facts->code == CODE_CALL_TOO_NEW
              ? format(arena, "%s is newer than this driver, which is for CUDA %s", facts->call,
                       supported)
          : major
              ? format(arena, "the program's runtime is CUDA %d, and this driver is for CUDA %s",
                       major, supported)
              : format(arena,
                       "the program's runtime is newer than this driver, which is for CUDA %s",
                       supported));
    if (matching_libcuda(start) && facts->driver_release &&
        strcmp(start->host.module_release, facts->driver_release) > 0)
        fix_by_unhiding(finding, start);
    finding_fix(finding, "use a build of the program for CUDA %s or older", supported);
    finding_fix(finding, "on a data-center GPU, unpack a newer cuda-compat and put its folder "
                         "first in LD_LIBRARY_PATH");
    if (driver_branch_of_cuda(major * 1000))
        finding_fix(finding, "update the driver to %d or newer (needs root)",
                    driver_branch_of_cuda(major * 1000));
    else
        finding_fix(finding, "update the driver (needs root)");
}

static void mismatch(const struct facts *facts, struct finding *finding) {
    struct arena *arena = finding->arena;
    const struct start_facts *start = &facts->start;
    const char *module = start->host.module_release;
    const char *matching = matching_libcuda(start);
    bool is_compat = facts->code == CODE_COMPAT_UNSUPPORTED || contains(start->libcuda, "compat");
    const char *summary =
        facts->code == CODE_COMPAT_UNSUPPORTED
            ? "a libcuda newer than the kernel module was loaded, which this GPU does not allow"
        : module && facts->driver_release && !equals(module, facts->driver_release)
            ? format(arena, "libcuda is release %s, and the kernel module is %s",
                     facts->driver_release, module)
            : "libcuda and the kernel module do not go together";
    blame(facts, finding, DIAGNOSIS_DRIVER_MISMATCH, summary);
    /* A driver update with no reboot also looks like a newer libcuda over an older module. */
    if (start->libcuda && (matching || contains(start->libcuda, "compat")))
        fix_by_unhiding(finding, start);
    if (matching)
        fix_by_choosing(finding, matching);
    else if (start->host.container)
        fix_by_passing_gpus_in(finding, &start->host);
    else if (!contains(start->libcuda, "compat"))
        finding_fix(
            finding,
            "reboot, if the driver has been updated since the machine started (needs root)");
    if (is_compat && !matching)
        finding_row(
            finding, "note",
            "forward compatibility needs a data-center GPU, and a libcuda newer than the module");
}

bool diagnose_installation(const struct facts *facts, struct finding *finding) {
    switch (facts->code) {
    case CODE_STUB_DRIVER:
        stub_driver(facts, finding);
        return true;
    case CODE_DRIVER_TOO_OLD:
    case CODE_CALL_TOO_NEW:
        (facts->start.libcuda ? too_old : no_driver)(facts, finding);
        return true;
    case CODE_DRIVER_MISMATCH:
    case CODE_COMPAT_UNSUPPORTED:
        mismatch(facts, finding);
        return true;
    default:
        return false;
    }
}
