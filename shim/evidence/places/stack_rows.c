#include "evidence/places/stack_rows.h"

#include <inttypes.h>

#include "evidence/places/python_lines.h"

enum {
    MOST_SHOWN_FRAMES = 6,
    MOST_SHOWN_OFFSETS = 8,
    WIDEST_COLUMN = 32,
};

static bool is_nameless_in(const struct frame *frame, const char *object) {
    return !frame->symbol && !frame->file && equals(frame->object, object);
}

/* Dispatchers and interpreters, which stand between the frames that a reader knows. */
static bool is_plumbing(struct arena *arena, const struct frame *frame) {
    static const char prefixes[][24] = {"c10::impl::",  "c10::Dispatcher", "c10::callUnboxed",
                                        "at::_ops::",   "pybind11::",      "std::_Function_handler",
                                        "std::__invoke"};
    const char *name = frame_function(arena, frame);
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (starts_with(name, prefixes[i]))
            return true;
    return false;
}

/* Nameless frames of one object share a row. In a library they say no more than the first. In a
 * stripped program the offsets are all there is, and the innermost are only the runtime's. */
static const char *nameless_run(struct arena *arena, const struct stack *stack, int first,
                                int end) {
    const struct frame *frames = stack->frames;
    if (!equals(frames[first].object, frames[stack->count - 1].object))
        return frame_object(arena, &frames[first]);
    struct text text = text_new(arena);
    int start = MAX(first, end - MOST_SHOWN_OFFSETS);
    text_add(&text, "%s", frame_object(arena, &frames[start]));
    for (int i = start + 1; i < end; i++)
        text_add(&text, " +0x%" PRIx64, frames[i].offset);
    return text.data;
}

struct stack_row {
    const char *function, *line, *object; /* without a line, `function` is the whole row */
};

/* Returns the index of the first frame that found no room. */
static int choose_rows(struct arena *arena, const struct stack *stack, int depth, int most,
                       struct stack_row *rows, int *count) {
    int at = stack->first;
    while (at < depth && (*count < most || at + 1 == depth)) {
        const struct frame *frame = &stack->frames[at];
        int end = at;
        while (end < depth && is_nameless_in(&stack->frames[end], frame->object))
            end++;
        if (end > at)
            rows[(*count)++] = (struct stack_row){.function = nameless_run(arena, stack, at, end)};
        else if (*count && is_plumbing(arena, frame))
            ;
        else if (frame->file)
            rows[(*count)++] = (struct stack_row){
                frame_function(arena, frame), frame_line(arena, frame), frame_object(arena, frame)};
        else
            rows[(*count)++] = (struct stack_row){.function = frame_text(arena, frame)};
        at = MAX(end, at + 1);
    }
    return at;
}

/* The first row heads the list, so that its callers are indented beneath it. */
static void add_row(struct finding *finding, const char *label, bool is_first, const char *text) {
    if (is_first)
        finding_note(finding, label, "%s", text);
    else
        finding_add_item(finding, NULL, NULL, label, "%s", text);
}

void add_native_stack(struct finding *finding, const struct stack *stack, bool under_python) {
    struct arena *arena = finding->arena;
    struct value *frames = finding_list(finding, "stack");
    for (int i = stack->first; i < stack->count; i++)
        value_append(frames, frame_value(arena, &stack->frames[i]));
    int depth = stack->first;
    while (depth < stack->count && !(under_python && is_interpreter(&stack->frames[depth])))
        depth++;
    /* A framework's own functions mean nothing to its user, who has the Python line. */
    if (under_python && stack_top(stack) && !stack_top(stack)->file &&
        is_framework_library(stack_top(stack)->object))
        return;
    struct stack_row rows[MOST_SHOWN_FRAMES + 1];
    int count = 0;
    int left_out =
        depth - choose_rows(arena, stack, depth,
                            under_python ? MOST_SHOWN_FRAMES / 2 : MOST_SHOWN_FRAMES, rows, &count);
    int function_width = 0;
    int line_width = 0;
    int lines = 0;
    for (int i = 0; i < count; i++) {
        if (rows[i].line && strlen(rows[i].function) <= WIDEST_COLUMN) {
            lines++;
            function_width = MAX(function_width, (int)strlen(rows[i].function));
            line_width = MAX(line_width, (int)strlen(rows[i].line));
        }
    }
    for (int i = 0; i < count; i++) {
        /* The rows beneath the first are indented by two. */
        int width = function_width + (i == 0 && lines > 1 ? 2 : 0);
        const char *text = rows[i].line ? format(arena, "%-*s %-*s in %s", width, rows[i].function,
                                                 line_width, rows[i].line, rows[i].object)
                                        : rows[i].function;
        add_row(finding, "at", i == 0, text);
    }
    if (left_out)
        add_row(finding, "at", false, format(arena, "and %d more frames", left_out));
    if (starts_with(stack->template_entry, "_Z") && count)
        finding_note(finding, "inside", "%s", template_call_text(arena, stack->template_entry));
}

void add_python_stack(struct finding *finding, const struct python_stack *python) {
    int shown = 0;
    bool has_own = python->count && python_users_frame(python)->is_own;
    finding_set(finding, "python", python_stack_value(finding->arena, python));
    for (const struct python_frame *frame = python->frames; frame < python->frames + python->count;
         frame++)
        if (shown < MOST_SHOWN_FRAMES / 2 && (frame->is_own || !has_own))
            add_row(
                finding, "python", shown++ == 0,
                format(finding->arena, "%s:%d in %s", frame->file, frame->line, frame->function));
}
