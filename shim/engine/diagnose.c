#include "engine/diagnose.h"

#include "evidence/inquiry/call.h"
#include "evidence/inquiry/code.h"
#include "evidence/inquiry/handles.h"
#include "evidence/inquiry/handling.h"
#include "evidence/places/python_lines.h"
#include "system/os/process.h"

#define ADDRESS(name) &check_##name,
static const struct check *const all_checks[] = {CHECKS(ADDRESS) NULL};

const struct check *const checks_of_failed_loads[] = {&check_bad_image,
                                                      &check_image_too_new,
                                                      &check_jit_setting,
                                                      &check_ptx_too_new,
                                                      &check_wrong_arch,
                                                      &check_unexplained,
                                                      NULL};

static bool answers(const struct check *check, const struct event *event) {
    bool has_code = !check->codes[0];
    for (size_t i = 0; i < COUNT_OF(check->codes) && check->codes[i]; i++)
        has_code |= check->codes[i] == event->code;
    return has_code && (check->library == EVERY_WATCHED_LIBRARY ? library_is_watched(event->library)
                                                                : check->library == event->library);
}

static rule_id ask_checks(struct inquiry *inquiry, struct finding *finding) {
    const struct event_kind *kind = inquiry->event->kind;
    const struct check *const *checks = kind ? kind->checks : all_checks;
    for (enum stage stage = STAGE_HARDWARE; checks && stage <= STAGE_LAST; stage++) {
        for (size_t i = 0; checks[i]; i++) {
            const struct check *check = checks[i];
            int rule = check->stage == stage && answers(check, inquiry->event)
                           ? check->run(inquiry, finding)
                           : NO_RULE;
            if (rule == NO_RULE)
                continue;
            if (finding) {
                finding->diagnosis = check->diagnosis;
                finding_cause(finding, "%s %d", check->name, rule);
            }
            return (rule_id)i << 16 | (rule_id)rule;
        }
    }
    return 0;
}

rule_id diagnose_quickly(struct inquiry *inquiry) {
    return ask_checks(inquiry, NULL);
}

rule_id diagnose_cause(struct inquiry *inquiry, struct finding *finding) {
    const struct event *event = inquiry->event;
    const struct code_facts *code = inquiry_code(inquiry);
    const struct frame *top = stack_top(inquiry_stack(inquiry));
    const struct event_kind *kind = event->kind;
    *finding = finding_new(inquiry->arena,
                           kind && !kind->checks ? kind->diagnosis : DIAGNOSIS_UNEXPLAINED);
    if (kind && kind->ruling.treatment == TREAT_AS_WARNING)
        finding->severity = SEVERITY_WARNING;
    finding->call = inquiry_call_name(inquiry);
    finding->driver_call = event->driver ? api_names[event->driver->api] : NULL;
    finding->code_library = event->library;
    finding->code = event->code;
    finding->thread = event->thread;
    finding->library = finding->caller = top ? top->object : NULL;
    finding->kernel = code->symbol_is_variable ? NULL : code->symbol;
    rule_id rule = ask_checks(inquiry, finding);
    if (kind && kind->describe)
        kind->describe(inquiry, finding);
    return rule;
}

/* Beneath Python, the native caller is only a binding that hands every result on. */
static enum result_use use_by_python(struct inquiry *inquiry, enum result_use native) {
    struct python_stack python;
    python_stack_here(inquiry->arena, &python);
    const struct frame *top = stack_top(inquiry_stack(inquiry));
    if (!python.count || !top ||
        (!is_interpreter(top) && !contains(top->object, "/cuda/bindings/")))
        return native;
    const struct python_frame *frame = python.frames;
    const char *line = python_source(inquiry->arena, frame->file, frame->line);
    const char *before = python_source(inquiry->arena, frame->file, frame->line - 1);
    return statement_drops_result(line, before, inquiry_call_name(inquiry)) ? RESULT_IGNORED
           : line || !frame->is_own                                         ? RESULT_USED
                                                                            : RESULT_UNKNOWN;
}

/* A poisoned context and a failed start are findings whatever the program makes of them. Where the
 * code cannot be read, a test that passes is assumed to have expected the error. */
static void judge_handling(struct inquiry *inquiry, struct finding *finding) {
    const struct event *event = inquiry->event;
    if (event->kind || inquiry->start_failed ||
        (event->library == LIBRARY_CUDA && code_is_sticky(event->code)))
        return;
    finding->may_be_handled = true;
    bool is_launch = call_is(event->runtime, CALL_LAUNCH) || call_is(event->runtime, CALL_CHEVRONS);
    bool by_chevrons = call_is(event->runtime, CALL_CHEVRONS) ||
                       (is_launch && stack_has_function(inquiry_stack(inquiry), "__device_stub_"));
    /* Beneath a runtime's call that is not watched, it is only the runtime that looks. */
    bool is_runtimes_own = event->driver && !event->runtime &&
                           (inquiry_stack(inquiry)->call || inquiry_code(inquiry)->from_runtime);
    enum result_use use =
        by_chevrons       ? RESULT_IGNORED
        : is_runtimes_own ? RESULT_UNKNOWN
                          : use_by_python(inquiry, result_use_here(event->addresses, event->depth));
    finding->is_checked =
        use == RESULT_USED || (!use && !is_runtimes_own && process_test_variable());
    finding->result_is_discarded =
        is_launch && use == RESULT_IGNORED && !code_concerns_capture(event->code);
}

/* Values that every finding carries, whether or not its text shows them. */
static void add_surroundings(struct finding *finding, const struct inquiry *inquiry) {
    struct arena *arena = finding->arena;
    struct context current = current_context(inquiry);
    finding_set(finding, "gpu", gpu_value(arena, inquiry->gpu));
    finding_set(finding, "driver", driver_value(arena, driver_release(arena), driver_version()));
    finding_add_lines(finding, "driver_log", NULL, inquiry->driver_log);
    finding_set(finding, "current_context", context_value(arena, &current));
    finding_set(finding, "made_current", place_value(arena, made_current(inquiry)));
}

rule_id diagnose(struct inquiry *inquiry, struct finding *finding) {
    rule_id rule = diagnose_cause(inquiry, finding);
    judge_handling(inquiry, finding);
    add_call_and_stack(finding, inquiry);
    add_library_above(finding, inquiry);
    add_surroundings(finding, inquiry);
    return rule;
}
