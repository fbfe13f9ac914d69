#include "evidence/places/place.h"

#include <inttypes.h>

#include "api/functions.h"
#include "evidence/places/python_lines.h"
#include "record/places/python_places.h"

struct place place_of(struct arena *arena, struct origin origin) {
    if (!origin.thread)
        return (struct place){.api = -1};
    struct stack stack;
    stack_of_site(arena, origin.site, &stack);
    struct place place = {.call = stack.call ? stack.call
                                             : api_public_name(arena, api_names[origin.api]),
                          .api = stack.call ? stack.api : origin.api,
                          .thread = origin.thread};
    /* In a launch, the frame after nvcc's stub is the kernel's host twin. */
    if (stack.first && stack.first + 1 < stack.count &&
        contains(stack.frames[stack.first - 1].symbol, "__device_stub_"))
        stack.first++;
    struct python_stack python;
    python_place_stack(sites_python_place(origin.site), &python);
    if (python.count)
        place.python = *python_users_frame(&python);
    stack_skip_to_library_entry(&stack);
    const struct frame *top = stack_top(&stack);
    bool is_library_call = top && is_nvidia_library(top->object) && stack.first + 1 < stack.count &&
                           !is_nvidia_library(top[1].object);
    if (is_library_call && top->symbol && api_find_in_libraries(top->symbol) >= 0)
        place.call = api_public_name(arena, top->symbol);
    else if (stack.template_entry && starts_with(stack.template_entry, "_Z") && !python.count)
        place.call = template_call_text(arena, stack.template_entry);
    stack.first += is_library_call;
    const struct frame *caller = python.count ? NULL : stack_telling_caller(&stack, arena);
    place.caller = caller ? *caller : place.caller;
    place.has_frame = stack_top(&stack) != NULL;
    if (place.has_frame)
        place.frame = *stack_top(&stack);
    return place;
}

const char *at_text(const struct finding *finding, struct place place) {
    struct text text = text_new(finding->arena);
    /* Beneath Python, a native frame is worth naming only if it has a line. */
    bool shows_frame = place.has_frame &&
                       (!place.python.file || (place.frame.file && !is_interpreter(&place.frame)));
    if (shows_frame)
        text_add(&text, " at %s", frame_text(finding->arena, &place.frame));
    if (place.python.file)
        text_add(&text, "%s %s", shows_frame ? ", from" : " at",
                 python_line_text(finding->arena, &place.python));
    if (place.thread && place.thread != finding->thread)
        text_add(&text, " on thread %d", place.thread);
    return text.data;
}

const char *call_at_text(const struct finding *finding, struct place place) {
    return format(finding->arena, "%s%s", place.call ? place.call : "a call that was not seen",
                  at_text(finding, place));
}

const char *allocation_text(const struct finding *finding, struct place place) {
    if (!place.caller.symbol)
        return call_at_text(finding, place);
    return format(finding->arena, "%s, from %s", call_at_text(finding, place),
                  frame_text(finding->arena, &place.caller));
}

struct value *place_value(struct arena *arena, struct place place) {
    struct value *value = place.call ? value_object(arena) : NULL;
    value_set_text(value, "call", place.call);
    value_set_int(value, "thread", place.thread);
    if (place.has_frame)
        value_set(value, "at", frame_value(arena, &place.frame));
    if (place.caller.symbol)
        value_set(value, "from", frame_value(arena, &place.caller));
    if (place.python.file)
        value_set(value, "python", python_frame_value(arena, &place.python));
    return value;
}

void cause_at_frame(struct finding *finding, const struct frame *frame) {
    if (frame->file)
        finding_cause(finding, "%s", frame_line(finding->arena, frame));
    else if (frame->object)
        finding_cause(finding, "%s %" PRIx64, file_name(frame->object), frame->offset);
}

void cause_at_place(struct finding *finding, struct place place) {
    if (place.has_frame)
        cause_at_frame(finding, &place.frame);
    if (place.python.file)
        finding_cause(finding, "%s", python_line_text(finding->arena, &place.python));
}
