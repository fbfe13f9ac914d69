/* bad-image: what was loaded is not GPU code, is damaged, or does not compile. */
#include "base/codes.h"
#include "diagnose/diagnose.h"
#include "diagnose/rebuild.h"

struct flaw {
    const char *what, *fix;
};

static struct flaw damage_of(const struct image *image) {
    switch (image->damage) {
    case DAMAGE_CUT_SHORT:
        return (struct flaw){"is cut short: its headers describe more data than there is",
                             "read the whole file, in binary mode; if it is short on disk, build "
                             "or copy it again"};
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

static struct flaw flaw_of(const struct image_facts *found) {
    static const char pass_code[] = "pass a cubin, a fatbin or NUL-terminated PTX";
    if (found->names_file)
        return (struct flaw){
            "is the name of a file, not its contents",
            "load it with cuModuleLoad or cuLibraryLoadFromFile, which take a path"};
    switch (found->image.format) {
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
        return damage_of(&found->image);
    }
}

static const char *subject_of(struct arena *arena, const struct image_facts *found) {
    if (!found->path)
        return "the image";
    return found->is_file ? file_name(found->path)
                          : format(arena, "an image in %s", file_name(found->path));
}

bool diagnose_bad_image(const struct facts *facts, struct finding *finding) {
    struct arena *arena = finding->arena;
    const struct image_facts *found = &facts->image;
    /* cuLink also takes host objects and libraries, which hold GPU code inside. */
    bool linkable = facts->arguments.link &&
                    (found->image.format == IMAGE_HOST_ELF || found->image.format == IMAGE_TEXT);
    if (found->file_error) {
        finding_begin(finding, DIAGNOSIS_BAD_IMAGE, "the file %s %s", found->path,
                      found->file_error);
        finding_cause(finding, "%s", found->path);
        json_open(&finding->evidence, "image", '{');
        json_text(&finding->evidence, "path", found->path);
        json_close(&finding->evidence, '}');
        finding_fix(finding, "pass the path of a readable cubin, fatbin or PTX file%s",
                    *found->path == '/' ? "" : "; this one is relative to the working folder");
        return true;
    }
    if (found->verdict.outcome != OUTCOME_NOT_AN_IMAGE || linkable)
        return false;
    struct flaw flaw = flaw_of(found);
    finding_begin(finding, DIAGNOSIS_BAD_IMAGE, "%s %s", subject_of(arena, found), flaw.what);
    finding_cause(finding, "%s", finding->summary);
    describe_image(finding, facts);
    if (found->names_file)
        finding_row(finding, "file", "%s", found->names_file);
    if (found->jit_message)
        finding_lines(finding, "jit", "jit_message", found->jit_message);
    finding_fix(finding, "%s", flaw.fix);
    return true;
}

/* The headers are sound and the target fits, so only the driver knows what is wrong. */
bool diagnose_rejected_image(const struct facts *facts, struct finding *finding) {
    const struct image_facts *found = &facts->image;
    const char *subject = subject_of(finding->arena, found);
    if (facts->code == CODE_INVALID_PTX && found->verdict.outcome == OUTCOME_RUNS_AFTER_JIT)
        finding_begin(finding, DIAGNOSIS_BAD_IMAGE, "the PTX in %s does not compile", subject);
    else if (facts->code == CODE_INVALID_IMAGE && outcome_runs(found->verdict.outcome))
        finding_begin(finding, DIAGNOSIS_BAD_IMAGE,
                      "the driver rejects %s, though its headers are sound: it is likely damaged",
                      subject);
    else
        return false;
    finding_cause(finding, "%s %s", finding->summary, found->jit_message ? found->jit_message : "");
    describe_gpu(finding, facts);
    describe_image(finding, facts);
    if (found->jit_message)
        finding_lines(finding, "jit", "jit_message", found->jit_message);
    else
        finding_lines(finding, "log", NULL, facts->driver_log);
    if (facts->code == CODE_INVALID_IMAGE) {
        finding_fix(finding, "%s", damage_of(&found->image).fix);
        return true;
    }
    finding_fix(finding,
                "correct the PTX, and check it ahead of time; in memory it must end in a NUL");
    finding_command(finding, "shell", "ptxas -arch=sm_%d%.1s %s", facts->gpu->arch,
                    &found->image.targets[found->verdict.chosen].suffix,
                    found->is_file && found->image.format == IMAGE_PTX
                        ? shell_quote(finding->arena, found->path)
                        : "FILE.ptx");
    return true;
}
