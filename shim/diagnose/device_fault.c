/* A kernel faulted. The call that returns the code is only the messenger. */
#include <inttypes.h>

#include "base/codes.h"
#include "base/demangle.h"
#include "diagnose/diagnose.h"

enum {
    MOST_SHOWN = 8,
    WIDEST_ACCESS = 16,
};

static const char *deed(int code) {
    switch (code) {
    case CODE_ILLEGAL_ADDRESS:
        return "used an illegal address";
    case CODE_LAUNCH_TIMEOUT:
        return "ran past the display's time limit";
    case CODE_ASSERT:
        return "failed an assert";
    case CODE_STACK_ERROR:
        return "overran or corrupted its stack";
    case CODE_ILLEGAL_INSTRUCTION:
        return "ran an illegal instruction";
    case CODE_MISALIGNED:
        return "used a misaligned address";
    default:
        return "faulted";
    }
}

static const char *suspect_text(struct arena *arena, const struct facts *facts,
                                const struct suspect *suspect) {
    if (suspect->graph.call)
        return format(arena, "the graph instantiated%s", place_text(arena, facts, &suspect->graph));
    return suspect->kernel ? format(arena, "kernel %s", quoted_symbol(arena, suspect->kernel))
                           : "a kernel whose name was not seen";
}

static void describe_suspects(struct finding *finding, const struct facts *facts, bool is_exact) {
    struct arena *arena = finding->arena;
    struct text *json = &finding->evidence;
    const struct fault_facts *fault = &facts->fault;
    int first = MAX(fault->suspect_count - MOST_SHOWN, 0);
    if (!is_exact)
        finding_row(finding, "suspects", "%s",
                    !fault->suspect_count ? "none was seen since the last good synchronization"
                    : first || !fault->complete
                        ? "the last of the launches since the last good synchronization, in order:"
                        : "launched since the last good synchronization, in order:");
    json_open(json, "suspects", '[');
    for (int i = 0; i < fault->suspect_count; i++) {
        const struct suspect *suspect = &fault->suspects[i];
        struct text row = text_new(arena);
        text_add(&row, "  %s", suspect_text(arena, facts, suspect));
        if (suspect->library)
            text_add(&row, " of %s", file_name(suspect->library));
        if (suspect->count > 1)
            text_add(&row, ", %" PRIu64 " times", suspect->count);
        if (suspect->test && !fault->test)
            text_add(&row, ", in %s", suspect->test);
        if (!is_exact && i >= first)
            finding_row(finding, "", "%s", row.data);
        json_open(json, NULL, '{');
        json_text(json, "kernel", suspect->kernel ? demangle(arena, suspect->kernel) : NULL);
        json_text(json, "library", suspect->library);
        place_json(json, "graph", &suspect->graph);
        json_text(json, "test", suspect->test);
        json_unsigned(json, "launches", suspect->count);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_bool(json, "exact", is_exact);
    if (fault->cleared_count)
        finding_row(finding, "", "not listed, for having no assert: %d kernel%s",
                    fault->cleared_count, plural((uint64_t)fault->cleared_count));
    if (fault->test) {
        finding_row(finding, "test", "launched in %s", fault->test);
        json_text(json, "caused_by_test", fault->test);
    } else if (fault->likely_test) {
        finding_row(finding, "test", "likely launched in %s", fault->likely_test);
        json_text(json, "likely_caused_by_test", fault->likely_test);
    }
}

/* Is parameter `number` a pointer, by the kernel's mangled name? */
static bool is_declared_pointer(struct arena *arena, const char *kernel, int number) {
    const char *name = kernel ? demangle(arena, kernel) : "";
    const char *at = name + (kernel ? strlen(demangle_without_parameters(arena, kernel)) : 0);
    for (int depth = 0; *at; at++) {
        if (depth == 1 && (*at == ',' || *at == ')') && --number == 0)
            return at[-1] == '*';
        depth += (*at == '(' || *at == '<') - (*at == ')' || *at == '>');
    }
    return false;
}

/* What is wrong with an argument, or NULL. `fix` says what to do about it. */
static const char *flaw_of(struct arena *arena, const struct facts *facts,
                           const struct argument *argument, const char **fix) {
    const struct pointer_facts *pointer = &argument->pointer;
    word alignment = pointer->address & -pointer->address;
    bool is_pointer =
        !argument->is_inside && is_declared_pointer(arena, facts->symbol, argument->number);
    if (facts->code == CODE_MISALIGNED) {
        *fix = "keep each pointer aligned to the size of what the kernel reads through it";
        return pointer->kind == POINTER_IN_BLOCK && alignment < WIDEST_ACCESS
                   ? format(
                         arena, "is aligned to only %d byte%s: it is at offset %" PRIu64 " in %s",
                         (int)alignment, plural(alignment), pointer->address - pointer->block.value,
                         block_text(arena, facts, pointer))
                   : NULL;
    }
    if (facts->code != CODE_ILLEGAL_ADDRESS)
        return NULL;
    if (pointer->kind == POINTER_FREED) {
        *fix = format(arena, "move that %s after the kernel", pointer->freed.call);
        return format(arena, "points into %s, freed by %s", block_text(arena, facts, pointer),
                      call_text(arena, facts, &pointer->freed));
    }
    if (pointer->out_of_reach) {
        *fix = format(arena, "launch it on device %d, copy the data over, or enable peer access",
                      pointer->block.device);
        return format(arena, "is on device %d, which this one cannot reach: %s",
                      pointer->block.device, block_text(arena, facts, pointer));
    }
    *fix = "pass device memory for each pointer that the kernel uses";
    if (!is_pointer)
        return NULL;
    return pointer->kind == POINTER_NULL   ? "is NULL"
           : pointer->kind == POINTER_HOST ? "is ordinary host memory"
                                           : NULL;
}

static void describe_arguments(struct finding *finding, const struct facts *facts) {
    struct text *json = &finding->evidence;
    int shown = 0;
    json_open(json, "arguments", '[');
    for (int i = 0; i < facts->fault.argument_count && shown < MOST_SHOWN; i++) {
        const struct argument *argument = &facts->fault.arguments[i];
        const char *fix;
        const char *flaw = flaw_of(finding->arena, facts, argument, &fix);
        if (!flaw)
            continue;
        finding_row(finding, shown ? "" : "pointer", "%sargument %d %s",
                    argument->is_inside ? "a field of " : "", argument->number, flaw);
        if (!shown++)
            finding_fix(finding, "%s", fix);
        json_open(json, NULL, '{');
        json_int(json, "number", argument->number);
        json_text(json, "problem", flaw);
        pointer_json(json, "pointer", &argument->pointer);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void add_fixes(struct finding *finding, const struct facts *facts,
                      const struct suspect *only) {
    /* Most asserts mean what they say; CUTLASS's also stand for missing instructions. */
    bool may_be_trap = facts->code == CODE_LAUNCH_FAILED ||
                       facts->code == CODE_ILLEGAL_INSTRUCTION ||
                       (facts->code == CODE_ASSERT && only && contains(only->kernel, "cutlass"));
    if (facts->code == CODE_ASSERT)
        finding_fix(finding,
                    "mend the input that breaks the assertion, which the driver has printed");
    if (facts->code == CODE_LAUNCH_TIMEOUT)
        finding_fix(finding,
                    "split the work into shorter kernels, or use a GPU that drives no display");
    if (facts->moment != MOMENT_AFTER_LAUNCH) {
        finding_fix(finding, "run it again to name the launch and check its pointers");
        finding_command(finding, "shell", "GPUSHIM_SYNC=1");
    } else if (facts->code != CODE_ASSERT && facts->code != CODE_LAUNCH_TIMEOUT) {
        finding_fix(finding, "find the line inside the kernel, in a build with -lineinfo");
        finding_command(finding, "shell", "compute-sanitizer %s", facts->command);
    }
    if (only && only->lacks_specific_code && may_be_trap)
        finding_fix(finding,
                    "if it needs sm_%da features, as CUTLASS kernels do, build it for that: "
                    "without them it compiles to a trap",
                    facts->gpu->arch);
}

bool diagnose_device_fault(const struct facts *facts, struct finding *finding) {
    struct arena *arena = finding->arena;
    const struct fault_facts *fault = &facts->fault;
    if (!code_is_sticky(facts->code))
        return false;
    const struct suspect *only =
        fault->suspect_count == 1 && fault->complete ? fault->suspects : NULL;
    bool is_exact = only && facts->moment == MOMENT_AFTER_LAUNCH;
    if (is_exact)
        finding_begin(finding, DIAGNOSIS_DEVICE_FAULT, "%s %s", suspect_text(arena, facts, only),
                      deed(facts->code));
    else if (only)
        finding_begin(finding, DIAGNOSIS_DEVICE_FAULT, "likely, %s %s; %s only brings the news",
                      suspect_text(arena, facts, only), deed(facts->code), facts->call);
    else
        finding_begin(finding, DIAGNOSIS_DEVICE_FAULT, "a kernel %s%s", deed(facts->code),
                      facts->moment == MOMENT_AFTER_LAUNCH
                          ? ""
                          : format(arena, " earlier; %s only brings the news", facts->call));
    finding_cause(finding, "%d %s", facts->code, fault->test ? fault->test : "");
    if (only && only->kernel)
        finding_cause(finding, "%s", only->kernel);
    else
        cause_at_call(finding, facts);
    finding->kernel = only ? only->kernel : NULL;
    finding->library = only && only->library ? only->library : finding->library;
    describe_gpu(finding, facts);
    describe_suspects(finding, facts, is_exact);
    describe_arguments(finding, facts);
    describe_earlier(finding, facts);
    add_fixes(finding, facts, only);
    return true;
}
