#include "evidence/inquiry/call.h"

#include "api/arguments.h"
#include "evidence/inquiry/code.h"
#include "evidence/places/python_lines.h"
#include "evidence/places/stack_rows.h"
#include "record/places/python_places.h"

enum {
    ARGUMENTS_WIDTH = 84,
};

/* A static runtime that loads all code as it starts recovers from a failure, where gpushim cannot
 * see it. */
static bool runtime_may_carry_on(struct inquiry *inquiry) {
    const struct code_facts *code = code_that_failed(inquiry);
    return code && code->loads_eagerly && code->from_runtime && !inquiry->event->runtime &&
           !code->symbol && inquiry_stack(inquiry)->call;
}

const char *call_returned(struct inquiry *inquiry, const char *call, const char *code) {
    struct arena *arena = inquiry->arena;
    if (inquiry->event->code == NO_CODE)
        return call;
    return runtime_may_carry_on(inquiry)
               ? format(arena, "%s returned %s, inside %s",
                        api_public_name(arena, api_names[inquiry->call->api]), code, call)
               : format(arena, "%s returned %s", call, code);
}

const char *call_would_fail(struct inquiry *inquiry, const char *call, const char *code) {
    return format(inquiry->arena, "%s fails with %s", call, code);
}

static const char *what_became_of_call(struct inquiry *inquiry) {
    const struct event_kind *kind = inquiry->event->kind;
    const char *meaning = code_meaning(inquiry->event->library, inquiry->code);
    const char *code = meaning ? format(inquiry->arena, "%d (%s)", inquiry->code, meaning)
                               : format(inquiry->arena, "%d", inquiry->code);
    return (kind ? kind->call_text : call_returned)(inquiry, inquiry_call_name(inquiry), code);
}

void add_call_and_stack(struct finding *finding, struct inquiry *inquiry) {
    bool has_call = !inquiry->event->kind || inquiry->event->kind->call_text;
    struct rows evidence = finding->rows;
    struct python_stack python = {0};
    if (!inquiry->event->at)
        python_stack_here(finding->arena, &python);
    else
        python_place_stack(sites_python_place(inquiry->event->at->site), &python);
    finding->rows = (struct rows){0};
    if (has_call && inquiry_call_name(inquiry))
        finding_note(finding, "call", "%s", what_became_of_call(inquiry));
    add_native_stack(finding, inquiry_stack(inquiry), python.count > 0);
    add_python_stack(finding, &python);
    if (finding->shows_call_itself || !has_call)
        finding->rows = (struct rows){0};
    for (const struct row *row = evidence.first; row; row = row->next)
        rows_add(finding->arena, &finding->rows, *row);
}

/* Breaks a long argument between its fields, and indents what follows. */
static void note_wrapped(struct finding *finding, const char *label, const char *text) {
    for (int indent = 0; *text; indent = 2, label = "") {
        const char *end = text + strlen(text);
        const char *comma = strstr(text, ", .");
        for (const char *next = comma; end - text > ARGUMENTS_WIDTH && next;
             next = strstr(next + 1, ", ."))
            comma = next - text <= ARGUMENTS_WIDTH ? next : comma;
        end = end - text > ARGUMENTS_WIDTH && comma ? comma + 1 : end;
        finding_note(finding, label, "%*s%.*s", indent, "", (int)(end - text), text);
        text = end + (*end == ' ');
    }
}

void add_arguments(struct finding *finding, struct inquiry *inquiry) {
    const struct call *outer = event_outer(inquiry->event);
    struct shown shown;
    bool is_described = outer && call_show_argument(finding->arena, outer, 0, &shown);
    add_arguments_of(finding, inquiry, is_described ? outer : inquiry->call);
}

void add_arguments_of(struct finding *finding, struct inquiry *inquiry, const struct call *call) {
    struct arena *arena = finding->arena;
    const char *label = "arguments";
    struct shown shown;
    if (!call || !call_show_argument(arena, call, 0, &shown))
        return;
    const char *name = api_public_name(arena, api_names[call->api]);
    struct value *list = finding_list(finding, "arguments");
    finding_set(finding, "arguments_of", value_text(arena, api_names[call->api]));
    if (!equals(name, inquiry_call_name(inquiry))) {
        finding_note(finding, label, "of %s, which it called:", name);
        label = "";
    }
    for (int i = 0; call_show_argument(arena, call, i, &shown); i++, label = "") {
        struct value *item = value_append(list, value_object(arena));
        value_set_int(item, "number", i + 1);
        value_set_text(item, "name", shown.name);
        value_set(item, "value", shown.value);
        note_wrapped(finding, label, format(arena, "%s = %s", shown.name, shown.text));
    }
}

void add_library_above(struct finding *finding, struct inquiry *inquiry) {
    const struct stack *stack = inquiry_stack(inquiry);
    const struct frame *entry = NULL;
    for (int i = stack->first; i < stack->count && is_nvidia_library(stack->frames[i].object); i++)
        entry = &stack->frames[i];
    if (entry && !inquiry->event->kind && inquiry->event->library == LIBRARY_CUDA)
        finding_add(finding, "inside", frame_value(finding->arena, entry), "inside",
                    "%s%s%s, whose own error may not name this cause",
                    entry->symbol ? frame_function(finding->arena, entry) : "",
                    entry->symbol ? " of " : "", file_name(entry->object));
}
