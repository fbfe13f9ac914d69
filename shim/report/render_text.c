#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "report/render.h"

enum {
    MOST_SHOWN_FRAMES = 6,
    MOST_SHOWN_OFFSETS = 8,
    NARROWEST_LABEL = 5,
    WIDEST_COLUMN = 32,
};

struct page {
    struct text text;
    int label_width;
    const char *indent;
};

static void add_row(struct page *page, const char *label, const char *text) {
    text_add(&page->text, "%s%-*s  ", page->indent, page->label_width, label);
    text_add_printable(&page->text, text);
    text_add(&page->text, "\n");
}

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

/* Under Python, the native frames stop at the interpreter, and fewer of them are worth a row. */
static void add_stack(struct page *page, const struct stack *stack, bool under_python) {
    int depth = stack->first;
    while (depth < stack->count && !(under_python && is_interpreter(&stack->frames[depth])))
        depth++;
    struct arena *arena = page->text.arena;
    struct stack_row rows[MOST_SHOWN_FRAMES + 1];
    int count = 0;
    int left_out =
        depth - choose_rows(arena, stack, depth,
                            under_python ? MOST_SHOWN_FRAMES / 2 : MOST_SHOWN_FRAMES, rows, &count);
    int function_width = 0;
    int line_width = 0;
    for (int i = 0; i < count; i++) {
        if (rows[i].line && strlen(rows[i].function) <= WIDEST_COLUMN) {
            function_width = MAX(function_width, (int)strlen(rows[i].function));
            line_width = MAX(line_width, (int)strlen(rows[i].line));
        }
    }
    for (int i = 0; i < count; i++) {
        const char *text = rows[i].line
                               ? format(arena, "%-*s %-*s in %s", function_width, rows[i].function,
                                        line_width, rows[i].line, rows[i].object)
                               : rows[i].function;
        add_row(page, i ? "" : "at", format(arena, "%s%s", i ? "  " : "", text));
    }
    if (left_out)
        add_row(page, "", format(arena, "  and %d more frames", left_out));
}

static void add_python(struct page *page, const struct python_stack *python) {
    int shown = 0;
    bool has_own = false;
    for (int i = 0; i < python->count; i++)
        has_own |= python->frames[i].is_own;
    for (int i = 0; i < python->count && shown < MOST_SHOWN_FRAMES / 2; i++) {
        const struct python_frame *frame = &python->frames[i];
        if (has_own && !frame->is_own)
            continue;
        add_row(page, shown ? "" : "python",
                format(page->text.arena, "%s%s:%d in %s", shown ? "  " : "", frame->file,
                       frame->line, frame->function));
        shown++;
    }
}

static void add_fix(struct page *page, const struct fix *fix, bool is_first) {
    struct arena *arena = page->text.arena;
    int width = 0;
    add_row(page, is_first ? "fix" : "", format(arena, "%s%s", is_first ? "" : "or ", fix->text));
    for (int i = 0; i < fix->command_count; i++)
        width = MAX(width, (int)strlen(fix->commands[i].label));
    for (int i = 0; i < fix->command_count; i++)
        add_row(page, "",
                format(arena, "  %-*s  %s", width, fix->commands[i].label, fix->commands[i].text));
}

static struct page start_page(const struct finding *finding, const char *indent) {
    struct page page = {text_new(finding->arena), NARROWEST_LABEL, indent};
    if (finding->python && finding->python->count)
        page.label_width = (int)strlen("python");
    for (int i = 0; i < finding->row_count; i++)
        page.label_width = MAX(page.label_width, (int)strlen(finding->rows[i].label));
    return page;
}

static void add_evidence(struct page *page, const struct finding *finding,
                         const char *held_because) {
    for (int i = 0; i < finding->row_count; i++)
        add_row(page, finding->rows[i].label, finding->rows[i].text);
    if (held_because)
        add_row(page, "held", format(finding->arena, "likely harmless: %s", held_because));
    for (int i = 0; i < finding->fix_count; i++)
        add_fix(page, &finding->fixes[i], i == 0);
}

struct text render_evidence(const struct finding *finding, const char *indent) {
    struct page page = start_page(finding, indent);
    add_evidence(&page, finding, NULL);
    return page.text;
}

struct text render_text(const struct finding *finding, struct ruling ruling) {
    struct page page = start_page(finding, "  ");
    const char *id = diagnosis_id(finding->diagnosis);
    bool under_python = finding->python && finding->python->count;
    text_add(&page.text, "gpushim: %s[%s]: ", ruling.why ? "held" : "error", id);
    text_add_printable(&page.text, finding->summary);
    text_add(&page.text, "\n");
    if (finding->call_text)
        add_row(&page, "call", finding->call_text);
    if (finding->stack)
        add_stack(&page, finding->stack, under_python);
    if (under_python)
        add_python(&page, finding->python);
    add_evidence(&page, finding, ruling.why);
    add_row(&page, "more", format(finding->arena, "gpushim explain %s", id));
    return page.text;
}

bool render_wants_colour(int descriptor) {
    const char *no_colour = getenv("NO_COLOR");
    return isatty(descriptor) && !(no_colour && *no_colour) && !equals(getenv("TERM"), "dumb");
}

char *render_coloured(const char *text) {
    static const struct {
        const char *start, *colour;
        char end;
    } marks[] = {
        {"gpushim: error[", "1;31", ']'}, {"gpushim: held[", "1;33", ']'}, {"  fix ", "1;32", 'x'}};
    char *coloured = NULL;
    size_t size;
    FILE *stream = open_memstream(&coloured, &size);
    for (const char *next; stream && *text; text = next) {
        next = text + strcspn(text, "\n");
        next += *next != '\0';
        for (size_t i = 0; i < COUNT_OF(marks); i++) {
            const char *end = starts_with(text, marks[i].start)
                                  ? memchr(text, marks[i].end, (size_t)(next - text))
                                  : NULL;
            if (end) {
                fprintf(stream, "\033[%sm%.*s\033[0m", marks[i].colour, (int)(end + 1 - text),
                        text);
                text = end + 1;
                break;
            }
        }
        fwrite(text, 1, (size_t)(next - text), stream);
    }
    if (stream)
        fclose(stream);
    return coloured;
}
