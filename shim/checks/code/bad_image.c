/* What was loaded is not GPU code, is damaged, or does not compile. */
#include "checks/check.h"
#include "evidence/inquiry/code.h"

struct facts {
    int code;
    enum outcome outcome;
    enum image_format format;
    bool is_unreadable_file, is_link_input;
};

enum {
    UNREADABLE_FILE = 1,
    NOT_AN_IMAGE,
    /* With these two the headers are sound and a target fits, so only the driver knows more. */
    DOES_NOT_COMPILE,
    REJECTED,
};

static void gather(struct inquiry *inquiry, struct facts *facts) {
    const struct code_facts *code = code_that_failed(inquiry);
    if (code)
        *facts = (struct facts){inquiry->code, code->verdict.outcome, code->image.format,
                                code->file_error != NULL, call_has(inquiry->call, ARG_LINK)};
}

static int judge(const struct facts *facts) {
    /* cuLink also takes host objects and libraries, which hold GPU code inside. */
    bool is_linkable =
        facts->is_link_input && (facts->format == IMAGE_HOST_ELF || facts->format == IMAGE_TEXT);
    if (facts->is_unreadable_file)
        return UNREADABLE_FILE;
    if (facts->outcome == OUTCOME_NOT_AN_IMAGE)
        return is_linkable ? NO_RULE : NOT_AN_IMAGE;
    if (facts->code == CUDA_ERROR_INVALID_PTX && facts->outcome == OUTCOME_RUNS_AFTER_JIT)
        return DOES_NOT_COMPILE;
    return facts->code == CUDA_ERROR_INVALID_IMAGE && outcome_runs(facts->outcome) ? REJECTED
                                                                                   : NO_RULE;
}

struct flaw {
    const char *what, *fix;
};

static struct flaw damage_of(const struct image *image) {
    switch (image->damage) {
    case DAMAGE_CUT_SHORT:
        return (struct flaw){"is truncated: its headers describe more data than there is",
                             "read the whole file, in binary mode; if it is truncated on disk, "
                             "build or copy it again"};
    case DAMAGE_BYTE_ORDER_MARK:
        return (struct flaw){"is PTX that starts with a byte-order mark, which the driver rejects",
                             "save the PTX as plain ASCII, without the mark"};
    case DAMAGE_NO_TARGET:
        return (struct flaw){"is PTX with no .target directive after .version",
                             "generate the PTX again, and pass all of it"};
    default:
        return (struct flaw){"is damaged: its headers do not describe its contents",
                             "pass the whole image, unchanged; if it is damaged on disk, build or "
                             "copy it again"};
    }
}

static struct flaw flaw_of(const struct code_facts *code) {
    static const char pass_code[] = "pass a cubin, a fatbin or NUL-terminated PTX";
    if (code->names_file)
        return (struct flaw){
            "is the name of a file, not its contents",
            "load it with cuModuleLoad or cuLibraryLoadFromFile, which take a path"};
    switch (code->image.format) {
    case IMAGE_EMPTY:
        return (struct flaw){"is empty", "check the step that should have filled it"};
    case IMAGE_HOST_ELF:
        return (struct flaw){"is a host object or program, not GPU code",
                             "compile it with nvcc -fatbin, -cubin or -ptx, rather than -c"};
    case IMAGE_CUDA_SOURCE:
        return (struct flaw){"is CUDA C++ source, which the driver does not compile",
                             "compile it first, with nvcc -fatbin or NVRTC, and load the result"};
    case IMAGE_TEXT:
        return (struct flaw){"is text, but not PTX: it does not start with .version", pass_code};
    case IMAGE_BINARY:
        return (struct flaw){"is not a cubin, a fatbin or PTX", pass_code};
    default:
        return damage_of(&code->image);
    }
}

static const char *subject_of(struct arena *arena, const struct code_facts *code) {
    if (!code->path)
        return "the image";
    return code->is_file ? file_name(code->path)
                         : format(arena, "an image in %s", file_name(code->path));
}

static void describe_unreadable(const struct code_facts *code, struct finding *finding) {
    finding_headline(finding, "the file %s %s", code->path, code->file_error);
    finding_cause(finding, "%s", code->path);
    value_set_text(finding_set(finding, "image", value_object(finding->arena)), "path", code->path);
    finding_fix(finding, "pass the path of a readable cubin, fatbin or PTX file%s",
                *code->path == '/' ? "" : "; this one is relative to the working directory");
}

static void describe_flaw(const struct code_facts *code, struct finding *finding) {
    const char *subject = subject_of(finding->arena, code);
    struct flaw flaw = flaw_of(code);
    finding_headline(finding, "%s %s", subject, flaw.what);
    finding_cause(finding, "%s %d %d %d", subject, code->image.format, code->image.damage,
                  !code->names_file);
    add_image(finding, code);
    if (code->names_file)
        finding_note(finding, "file", "%s", code->names_file);
    if (code->jit_message)
        finding_add_lines(finding, "jit_message", "jit", code->jit_message);
    finding_fix(finding, "%s", flaw.fix);
}

static void describe_refusal(struct inquiry *inquiry, int rule, struct finding *finding) {
    const struct code_facts *code = inquiry_code(inquiry);
    const char *subject = subject_of(finding->arena, code);
    finding_cause(finding, "%s %s", subject, code->jit_message ? code->jit_message : "");
    show_gpu(finding, code->gpu);
    add_image(finding, code);
    if (code->jit_message)
        finding_add_lines(finding, "jit_message", "jit", code->jit_message);
    else
        finding_add_lines(finding, NULL, "log", inquiry->driver_log);
    if (rule == REJECTED) {
        finding_headline(
            finding, "the driver rejects %s, though its headers are valid: it is likely damaged",
            subject);
        finding_fix(finding, "%s", damage_of(&code->image).fix);
        return;
    }
    finding_headline(finding, "the PTX in %s does not compile", subject);
    finding_fix(finding,
                "correct the PTX, and check it ahead of time; in memory it must end in a NUL");
    finding_command(finding, "shell", "ptxas -arch=sm_%d%.1s %s", code->gpu->arch,
                    &code->image.targets[code->verdict.chosen].suffix,
                    code->is_file && code->image.format == IMAGE_PTX
                        ? shell_quote(finding->arena, code->path)
                        : "FILE.ptx");
}

static void describe(struct inquiry *inquiry, const struct facts *facts, int rule,
                     struct finding *finding) {
    if (rule == UNREADABLE_FILE)
        describe_unreadable(inquiry_code(inquiry), finding);
    else if (rule == NOT_AN_IMAGE)
        describe_flaw(inquiry_code(inquiry), finding);
    else
        describe_refusal(inquiry, rule, finding);
}

CHECK(bad_image, .diagnosis = DIAGNOSIS_BAD_IMAGE, .stage = STAGE_CODE);
