#include "base/codes.h"
#include "report/render.h"

enum {
    MOST_SHOWN_FRAMES = 6,
    NARROWEST_LABEL = 5,
};

struct page {
    struct text text;
    int label_width;
};

static void add_row(struct page *page, const char *label, const char *text) {
    text_add(&page->text, "  %-*s  ", page->label_width, label);
    text_add_printable(&page->text, text);
    text_add(&page->text, "\n");
}

static void add_call(struct page *page, const struct finding *finding) {
    struct arena *arena = finding->arena;
    const char *meaning = code_meaning(finding->code);
    if (!finding->call)
        return;
    if (finding->code == NO_CODE)
        add_row(page, "call", format(arena, "%s %s", finding->call, finding->call_note));
    else if (meaning)
        add_row(page, "call",
                format(arena, "%s returned %d (%s)", finding->call, finding->code, meaning));
    else
        add_row(page, "call", format(arena, "%s returned %d", finding->call, finding->code));
}

static const char *frame_row(struct arena *arena, const struct frame *frame) {
    return frame->file
               ? format(arena, "%s in %s", frame_text(arena, frame), frame_object(arena, frame))
               : frame_text(arena, frame);
}

/* A run of nameless frames in one library says no more than its first. In a stripped program,
 * though, the offsets are all there is, and the innermost are only the runtime's. */
static bool adds_nothing(const struct stack *stack, int index) {
    const struct frame *frame = &stack->frames[index];
    return index > stack->first && !frame->symbol && !frame[-1].symbol &&
           equals(frame->object, frame[-1].object) && index + 1 < stack->count &&
           equals(frame->object, frame[1].object) && !frame[1].symbol &&
           !equals(frame->object, stack->frames[stack->count - 1].object);
}

static void add_stack(struct page *page, const struct finding *finding) {
    const struct stack *stack = finding->stack;
    struct arena *arena = finding->arena;
    int shown = 0;
    if (!stack)
        return;
    for (int i = stack->first; i < stack->count; i++) {
        if (adds_nothing(stack, i))
            continue;
        if (shown == MOST_SHOWN_FRAMES && i + 1 < stack->count) {
            add_row(page, "", format(arena, "  and %d more frames", stack->count - i));
            break;
        }
        add_row(page, shown ? "" : "at",
                format(arena, "%s%s", shown ? "  " : "", frame_row(arena, &stack->frames[i])));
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

struct text render_text(const struct finding *finding, const char *held_because) {
    struct page page = {text_new(finding->arena), NARROWEST_LABEL};
    const char *id = diagnosis_id(finding->diagnosis);
    for (int i = 0; i < finding->row_count; i++)
        page.label_width = MAX(page.label_width, (int)strlen(finding->rows[i].label));

    text_add(&page.text, "gpushim: %s[%s]: ", held_because ? "held" : "error", id);
    text_add_printable(&page.text, finding->summary);
    text_add(&page.text, "\n");
    add_call(&page, finding);
    add_stack(&page, finding);
    for (int i = 0; i < finding->row_count; i++)
        add_row(&page, finding->rows[i].label, finding->rows[i].text);
    if (held_because)
        add_row(&page, "held", format(finding->arena, "likely harmless: %s", held_because));
    for (int i = 0; i < finding->fix_count; i++)
        add_fix(&page, &finding->fixes[i], i == 0);
    add_row(&page, "more", format(finding->arena, "gpushim explain %s", id));
    return page.text;
}
