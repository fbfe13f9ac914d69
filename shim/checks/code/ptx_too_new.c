/* PTX that suits the GPU, but is newer than the driver can compile. */
#include "checks/check.h"
#include "fixes/rebuild.h"
#include "image/versions.h"

struct facts {
    int code, driver_version;
    enum outcome outcome;
};

enum {
    TOO_NEW = 1,
};

static void gather(struct inquiry *inquiry, struct facts *facts) {
    facts->code = inquiry->code;
    facts->driver_version = driver_version();
    facts->outcome = load_outcome(inquiry);
}

static int judge(const struct facts *facts) {
    /* Drivers before CUDA 11.1 have no code of their own for it. */
    bool was_refused = facts->code == CUDA_ERROR_UNSUPPORTED_PTX_VERSION ||
                       facts->code == NO_CODE || facts->code == CUDA_ERROR_INVALID_HANDLE ||
                       (facts->code == CUDA_ERROR_INVALID_PTX && facts->driver_version < 11010);
    return facts->outcome == OUTCOME_PTX_TOO_NEW && was_refused ? TOO_NEW : NO_RULE;
}

static void describe(struct inquiry *inquiry, const struct facts *facts, int rule,
                     struct finding *finding) {
    struct arena *arena = finding->arena;
    const struct code_facts *code = inquiry_code(inquiry);
    const struct target *ptx = &code->image.targets[code->verdict.chosen];
    bool forced = verdict_find(&code->image, &code->verdict, FIT_JIT_FORCED) >= 0;
    int driver = code->machine.driver;
    int needed = cuda_version_of_ptx(ptx->ptx_version);
    finding_headline(finding, "%s needs PTX %s, but this driver supports up to %s",
                     code_subject(arena, code), dotted(arena, ptx->ptx_version),
                     dotted(arena, ptx_ceiling(driver)));
    cause_of_image(finding, code);
    show_gpu(finding, code->gpu);
    show_driver(finding, driver);
    add_image(finding, code);

    const char *why =
        forced ? format(arena, "%s is set", code->force_jit_variable)
        : code->image.format == IMAGE_PTX
            ? "the image has only PTX"
            : format(arena, "the image has no machine code for sm_%d", code->gpu->arch);
    finding_add(finding, "ptx_needed_because", value_text(arena, why), "why",
                "the driver has to compile PTX because %s", why);

    if (forced) {
        finding_fix(finding, "let the driver use the machine code");
        finding_command(finding, "shell", "unset %s", code->force_jit_variable);
    } else if (code->image.toolkit / 1000 <= driver / 1000 && driver >= 11000) {
        /* Machine code from any toolkit of the driver's major version loads. */
        fix_by_adding_arch(finding, code);
    }
    fix_by_older_toolkit(finding, inquiry, driver);
    if (!target_suits_arch(ptx, code->gpu->arch))
        finding_note(finding, "note",
                     "a newer driver would not help: its target is also incompatible");
    fix_by_other_gpu(finding, inquiry);
    if (needed && target_suits_arch(ptx, code->gpu->arch))
        fix_by_newer_driver(finding, code, needed);
}

CHECK(ptx_too_new, .diagnosis = DIAGNOSIS_PTX_TOO_NEW, .stage = STAGE_CODE);
