/* jit-setting and jit-missing: the image could run, but not with the compiler as it is. */
#include "base/codes.h"
#include "diagnose/diagnose.h"
#include "diagnose/rebuild.h"

static void fix_by_machine_code(struct finding *finding, const struct facts *facts) {
    if (facts->image.image.target_count && facts->gpu)
        fix_by_adding_arch(finding, facts);
}

static void describe(struct finding *finding, const struct facts *facts) {
    describe_gpu(finding, facts);
    if (facts->image.present)
        describe_image(finding, facts);
}

static void jit_setting(const struct facts *facts, struct finding *finding, const char *variable,
                        const char *effect) {
    finding_begin(finding, DIAGNOSIS_JIT_SETTING, "%s is set, so %s %s", variable,
                  image_subject(finding->arena, facts), effect);
    finding_cause(finding, "%s", variable);
    describe(finding, facts);
    json_text(&finding->evidence, "variable", variable);
    finding_fix(finding, "run without that variable");
    finding_command(finding, "shell", "unset %s", variable);
}

static void jit_missing(const struct facts *facts, struct finding *finding) {
    finding_begin(finding, DIAGNOSIS_JIT_MISSING,
                  "%s has to be compiled from PTX, and the driver cannot load its compiler",
                  image_subject(finding->arena, facts));
    describe_driver(finding, facts);
    describe(finding, facts);
    finding_fix(finding,
                "put the libnvidia-ptxjitcompiler.so.1 of %s%s where the loader finds it first",
                facts->driver_release ? "driver " : "this driver",
                facts->driver_release ? facts->driver_release : "");
    finding_command(finding, "check", "LD_DEBUG=libs shows which file is tried");
    finding_command(finding, "Docker", "--gpus all");
    finding_command(finding, "Apptainer", "--nv");
    fix_by_machine_code(finding, facts);
}

bool diagnose_jit(const struct facts *facts, struct finding *finding) {
    enum outcome outcome = facts->image.verdict.outcome;
    if (facts->code == CODE_JIT_NOT_FOUND) {
        jit_missing(facts, finding);
    } else if (outcome == OUTCOME_JIT_FORCED) {
        jit_setting(facts, finding, facts->force_jit_variable,
                    "may not use its machine code, and it has no PTX for this GPU");
    } else if (facts->disable_jit_variable && outcome != OUTCOME_NO_CODE &&
               (outcome == OUTCOME_JIT_DISABLED || facts->code == CODE_JIT_DISABLED)) {
        jit_setting(facts, finding, facts->disable_jit_variable,
                    "may not be compiled from its PTX");
        if (!facts->force_jit_variable)
            fix_by_machine_code(finding, facts);
    } else {
        return false;
    }
    return true;
}
