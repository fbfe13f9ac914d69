/* ptx-too-new and image-too-new: the code suits the GPU, but the driver is older than it needs. */
#include "base/codes.h"
#include "diagnose/diagnose.h"
#include "diagnose/rebuild.h"
#include "image/versions.h"

static void ptx_too_new(const struct facts *facts, struct finding *finding) {
    struct arena *arena = finding->arena;
    const struct image_facts *found = &facts->image;
    const struct target *ptx = &found->image.targets[found->verdict.chosen];
    bool forced = verdict_find(&found->image, &found->verdict, FIT_JIT_FORCED) >= 0;
    int needed = cuda_version_of_ptx(ptx->ptx_version);
    finding_begin(finding, DIAGNOSIS_PTX_TOO_NEW,
                  "%s needs PTX %s compiled, and this driver stops at PTX %s",
                  image_subject(arena, facts), dotted(arena, ptx->ptx_version),
                  dotted(arena, ptx_ceiling(facts->driver_version)));
    cause_of_image(finding, facts);
    describe_gpu(finding, facts);
    describe_driver(finding, facts);
    describe_image(finding, facts);

    const char *why =
        forced ? format(arena, "%s is set", facts->force_jit_variable)
        : found->image.format == IMAGE_PTX
            ? "the image is PTX alone"
            : format(arena, "the image has no machine code for sm_%d", facts->gpu->arch);
    finding_row(finding, "why", "the driver has to compile PTX because %s", why);
    json_text(&finding->evidence, "ptx_needed_because", why);

    if (forced) {
        finding_fix(finding, "let the driver use the machine code");
        finding_command(finding, "shell", "unset %s", facts->force_jit_variable);
    } else if (found->image.toolkit / 1000 <= facts->driver_version / 1000 &&
               facts->driver_version >= 11000) {
        /* Machine code from any toolkit of the driver's major version loads. */
        fix_by_adding_arch(finding, facts);
    }
    fix_by_older_toolkit(finding, facts, facts->driver_version);
    if (!target_suits_arch(ptx, facts->gpu->arch))
        finding_row(finding, "note",
                    "a newer driver would not help: its target does not fit either");
    fix_by_other_gpu(finding, facts);
    if (needed && target_suits_arch(ptx, facts->gpu->arch))
        fix_by_newer_driver(finding, facts, needed);
}

static void image_too_new(const struct facts *facts, struct finding *finding) {
    struct arena *arena = finding->arena;
    const struct image_facts *found = &facts->image;
    bool newer_major = found->image.toolkit / 1000 > facts->driver_version / 1000;
    bool compressed = found->verdict.fits[found->verdict.chosen] == FIT_CODEC_TOO_NEW;
    if (newer_major)
        finding_begin(finding, DIAGNOSIS_IMAGE_TOO_NEW,
                      "%s was built with CUDA %d, which this CUDA %d driver cannot load",
                      image_subject(arena, facts), found->image.toolkit / 1000,
                      facts->driver_version / 1000);
    else
        finding_begin(finding, DIAGNOSIS_IMAGE_TOO_NEW,
                      "%s is compressed with zstd, which this driver cannot unpack",
                      image_subject(arena, facts));
    cause_of_image(finding, facts);
    describe_gpu(finding, facts);
    describe_driver(finding, facts);
    describe_image(finding, facts);
    if (compressed && !newer_major && !python_package(arena, found->path)) {
        finding_fix(finding, "rebuild %s with LZ4 compression", rebuild_subject(facts));
        finding_command(finding, "nvcc", "--compress-mode=speed");
    }
    fix_by_older_toolkit(finding, facts, facts->driver_version);
    int needed = newer_major ? found->image.toolkit / 1000 * 1000 : 0;
    fix_by_newer_driver(finding, facts, compressed ? MAX(needed, CUDA_VERSION_FOR_ZSTD) : needed);
}

bool diagnose_too_new(const struct facts *facts, struct finding *finding) {
    enum outcome outcome = facts->image.verdict.outcome;
    /* Drivers before CUDA 11.1 have no code of their own for it. */
    bool ptx_refused = facts->code == CODE_UNSUPPORTED_PTX || facts->code == NO_CODE ||
                       facts->code == CODE_INVALID_HANDLE ||
                       (facts->code == CODE_INVALID_PTX && facts->driver_version < 11010);
    if (outcome == OUTCOME_PTX_TOO_NEW && ptx_refused)
        ptx_too_new(facts, finding);
    else if (outcome == OUTCOME_IMAGE_TOO_NEW && facts->code != CODE_NOT_FOUND)
        image_too_new(facts, finding);
    else
        return false;
    return true;
}
