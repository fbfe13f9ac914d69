/* An image that could run, if a variable did not force or forbid compiling its PTX. */
#include "checks/check.h"
#include "fixes/rebuild.h"

struct facts {
    int code;
    enum outcome outcome;
    bool jit_is_disabled;
};

enum {
    FORCED = 1,
    DISABLED,
};

static void gather(struct inquiry *inquiry, struct facts *facts) {
    facts->code = inquiry->code;
    facts->outcome = load_outcome(inquiry);
    facts->jit_is_disabled = concerns_code(inquiry) && inquiry_code(inquiry)->disable_jit_variable;
}

static int judge(const struct facts *facts) {
    if (facts->outcome == OUTCOME_JIT_FORCED)
        return FORCED;
    /* An image that could not be read is judged by the code alone. */
    bool was_refused =
        facts->outcome == OUTCOME_JIT_DISABLED ||
        (facts->code == CUDA_ERROR_JIT_COMPILATION_DISABLED && facts->outcome != OUTCOME_NO_CODE);
    return facts->jit_is_disabled && was_refused ? DISABLED : NO_RULE;
}

static void describe(struct inquiry *inquiry, const struct facts *facts, int rule,
                     struct finding *finding) {
    const struct code_facts *code = inquiry_code(inquiry);
    const char *variable = rule == FORCED ? code->force_jit_variable : code->disable_jit_variable;
    finding_headline(finding, "%s is set, so %s %s", variable, code_subject(finding->arena, code),
                     rule == FORCED ? "cannot use its machine code, and it has no PTX for this GPU"
                                    : "cannot be compiled from its PTX");
    show_gpu(finding, code->gpu);
    if (code->has_image)
        add_image(finding, code);
    finding_set(finding, "variable", value_text(finding->arena, variable));
    finding_fix(finding, "run without that variable");
    finding_command(finding, "shell", "unset %s", variable);
    if (!code->force_jit_variable && code->image.target_count && code->gpu)
        fix_by_adding_arch(finding, code);
}

CHECK(jit_setting, .diagnosis = DIAGNOSIS_JIT_SETTING, .stage = STAGE_CODE);
