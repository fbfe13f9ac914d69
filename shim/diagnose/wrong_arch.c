#include "base/codes.h"
#include "diagnose/diagnose.h"
#include "diagnose/rebuild.h"
#include "image/versions.h"

static bool has_no_code(const struct facts *facts) {
    enum outcome outcome = facts->image.verdict.outcome;
    /* The driver's refusal settles what the Tegra rules leave open. */
    return outcome == OUTCOME_NO_CODE ||
           (outcome == OUTCOME_PROBABLY_RUNS && facts->code == CODE_NO_KERNEL_IMAGE);
}

static bool only_specific_targets(const struct image *image) {
    for (int i = 0; i < image->target_count; i++)
        if (!image->targets[i].suffix)
            return false;
    return image->target_count > 0;
}

static void note_toolkit(struct finding *finding, const struct facts *facts) {
    struct arena *arena = finding->arena;
    const struct arch_info *gpu = arch_info(facts->gpu->arch);
    int toolkit = facts->image.image.toolkit;
    if (!gpu || !toolkit)
        return;
    if (gpu->last_toolkit && toolkit > gpu->last_toolkit)
        finding_row(finding, "note", "CUDA %d dropped sm_%d; the last toolkit for it is %s",
                    gpu->last_toolkit / 1000 + 1, gpu->arch,
                    cuda_version_text(arena, gpu->last_toolkit));
    else if (toolkit < gpu->first_toolkit)
        finding_row(finding, "note", "the first toolkit for sm_%d is CUDA %s", gpu->arch,
                    cuda_version_text(arena, gpu->first_toolkit));
}

bool diagnose_wrong_arch(const struct facts *facts, struct finding *finding) {
    const struct image_facts *found = &facts->image;
    if (!found->present || !has_no_code(facts))
        return false;
    int arch = facts->gpu->arch;
    finding_begin(finding, DIAGNOSIS_WRONG_ARCH, "%s has no code that runs on this GPU",
                  image_subject(finding->arena, facts));
    cause_of_image(finding, facts);
    describe_gpu(finding, facts);
    describe_image(finding, facts);
    note_toolkit(finding, facts);
    if (found->left_out_of_link)
        finding_row(finding, "note", "cuLinkAddData skips such an input without failing");
    if (only_specific_targets(&found->image)) {
        finding_row(finding, "note",
                    "it has only `a` or `f` targets, so it may use features that "
                    "this GPU lacks:");
        finding_row(finding, "", "a rebuild may not be enough");
    }

    fix_by_other_gpu(finding, facts);
    if (verdict_find(&found->image, &found->verdict, FIT_NOT_LOADABLE) >= 0 &&
        found->image.target_count == 1) {
        finding_fix(finding, "link the LTO-IR into machine code before loading it");
        finding_command(finding, "nvcc", "-dlto -arch=sm_%d, on the link step too", arch);
        finding_command(finding, "nvJitLink", "-lto -arch=sm_%d", arch);
    } else {
        fix_by_adding_arch(finding, facts);
    }
    return true;
}
