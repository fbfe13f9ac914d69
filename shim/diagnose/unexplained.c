/* The facts, and no guess. */
#include "base/codes.h"
#include "diagnose/diagnose.h"

void diagnose_unexplained(const struct facts *facts, struct finding *finding) {
    struct arena *arena = finding->arena;
    const char *meaning = code_meaning(facts->code);
    const char *error = meaning ? meaning : format(arena, "error %d", facts->code);
    bool not_started = facts->start.failed;
    if (facts->code == NO_CODE)
        error = "no code for this GPU";
    finding_begin(finding, DIAGNOSIS_UNEXPLAINED, "%s failed (%s), and gpushim does not know why",
                  not_started ? "starting CUDA" : facts->call, error);

    /* After a failed start, every call fails for the one reason. */
    if (not_started) {
        finding_cause(finding, "start");
    } else {
        finding_cause(finding, "%s %d %s", facts->call, facts->code,
                      facts->symbol ? facts->symbol : "");
        cause_at_call(finding, facts);
    }

    if (facts->symbol)
        finding_row(finding, facts->symbol_is_variable ? "symbol" : "kernel", "%s",
                    quoted_symbol(arena, facts->symbol));
    describe_gpu(finding, facts);
    if (facts->has_current_context)
        describe_current_context(finding, facts, "context");
    else if (facts->initialized)
        finding_row(finding, "context", "none is current");
    if (not_started)
        describe_driver(finding, facts);
    if (facts->image.image.target_count)
        describe_image(finding, facts);
    if (facts->image.jit_message)
        finding_lines(finding, "jit", "jit_message", facts->image.jit_message);
    finding_lines(finding, "log", NULL, facts->driver_log);
    describe_earlier(finding, facts);
}
