/* When no other check applies: the facts, and no guess. */
#include "base/demangle.h"
#include "checks/check.h"
#include "evidence/inquiry/call.h"
#include "evidence/inquiry/code.h"
#include "evidence/inquiry/handles.h"

struct facts {
    bool start_failed;
};

enum {
    THIS_CALL = 1,
    EVERY_CALL, /* after a failed start, they all fail for the one reason */
};

static void gather(struct inquiry *inquiry, struct facts *facts) {
    facts->start_failed = inquiry->start_failed;
}

static int judge(const struct facts *facts) {
    return facts->start_failed ? EVERY_CALL : THIS_CALL;
}

static void describe(struct inquiry *inquiry, const struct facts *facts, int rule,
                     struct finding *finding) {
    struct arena *arena = finding->arena;
    const struct code_facts *code = inquiry_code(inquiry);
    const char *call = inquiry_call_name(inquiry);
    const char *meaning = inquiry->code == NO_CODE ? "no code for this GPU"
                                                   : code_meaning(LIBRARY_CUDA, inquiry->code);
    const char *failure =
        format(arena, "%s failed (%s)", rule == EVERY_CALL ? "starting CUDA" : call,
               meaning ? meaning : format(arena, "error %d", inquiry->code));
    if (inquiry->driver_reason)
        finding_headline(finding, "%s; the driver says: %s", failure, inquiry->driver_reason);
    else
        finding_headline(finding, "%s, and gpushim does not know why", failure);
    if (rule == THIS_CALL) {
        finding_cause(finding, "%s %d %s", call, inquiry->code, code->symbol ? code->symbol : "");
        cause_at_call(finding, inquiry);
    }
    if (rule == THIS_CALL && !inquiry->event->kind && !code_is_sticky(inquiry->code))
        add_arguments(finding, inquiry);
    if (code->symbol)
        finding_note(finding, code->symbol_is_variable ? "symbol" : "kernel", "%s",
                     quoted_symbol(arena, code->symbol));
    show_gpu(finding, inquiry->gpu);
    if (inquiry->cuda_works && driver_current_context())
        show_current_context(finding, inquiry, "context");
    else if (inquiry->cuda_works)
        finding_note(finding, "context", "none is current");
    if (rule == EVERY_CALL)
        show_driver(finding, driver_version());
    if (code->image.target_count)
        add_image(finding, code);
    if (code->jit_message)
        finding_add_lines(finding, "jit_message", "jit", code->jit_message);
    finding_add_lines(finding, NULL, "log", inquiry->driver_log);
    add_earlier(finding, inquiry);
}

CHECK(unexplained, .diagnosis = DIAGNOSIS_UNEXPLAINED, .stage = STAGE_LAST);
