#include "evidence/inquiry/handles.h"

#include "base/demangle.h"
#include "record/resources/bindings.h"
#include "record/resources/destroyed_handles.h"

struct handle_facts handle_argument(const struct inquiry *inquiry, enum meaning meaning) {
    enum handle_kind kind = handle_kind_of(meaning);
    word value = call_word(inquiry->call, meaning);
    struct handle_facts handle = {.state = HANDLE_UNKNOWN};
    struct destroyed_handle destroyed;
    if (!call_has(inquiry->call, meaning)) {
        handle.state = HANDLE_ABSENT;
    } else if (value <= (kind == HANDLE_STREAM ? PER_THREAD_STREAM : 0)) {
        handle.state = HANDLE_NULL;
    } else if (handles_find(kind, value, inquiry->arena, &handle.record)) {
        handle.state = HANDLE_LIVING;
    } else if (destroyed_find(kind, value, inquiry->arena, &destroyed)) {
        handle.state = HANDLE_DEAD;
        handle.record = destroyed.handle;
        handle.destruction = destroyed.destruction;
    }
    handle.record.kind = (uint8_t)kind;
    /* A primary context is not among the handles: its address outlives it. */
    if (kind == HANDLE_CONTEXT && handle.state == HANDLE_UNKNOWN)
        contexts_find_latest(value, &handle.owner);
    else if (handle.record.context)
        contexts_find(handle.record.context, &handle.owner);
    return handle;
}

struct context current_context(const struct inquiry *inquiry) {
    struct context context = {0};
    word handle = inquiry->cuda_works ? driver_current_context() : 0;
    if (handle)
        contexts_find_latest(handle, &context);
    return context;
}

struct place made_current(const struct inquiry *inquiry) {
    struct binding binding = binding_current();
    bool is_current = inquiry->cuda_works && binding.context == driver_current_context();
    return place_of(inquiry->arena, is_current ? binding.origin : (struct origin){0});
}

const char *handle_noun(const struct handle_facts *handle) {
    static const char nouns[HANDLE_KIND_LIMIT][10] = {
        [HANDLE_CONTEXT] = "context",   [HANDLE_STREAM] = "stream", [HANDLE_EVENT] = "event",
        [HANDLE_FUNCTION] = "function", [HANDLE_MODULE] = "module",
    };
    return nouns[handle->record.kind];
}

static const char *kind_name(enum context_kind kind) {
    static const char names[][8] = {[CONTEXT_UNOBSERVED] = "unknown",
                                    [CONTEXT_PRIMARY] = "primary",
                                    [CONTEXT_CREATED] = "created",
                                    [CONTEXT_GREEN] = "green"};
    return names[kind];
}

const char *context_text(struct arena *arena, const struct context *context) {
    if (!context->number)
        return "a context that gpushim has no record of";
    struct text text = text_new(arena);
    const struct gpu *gpu = driver_gpu(context->device);
    text_add(&text, "context #%u (", context->number);
    if (context->kind != CONTEXT_UNOBSERVED)
        text_add(&text, "%s, ",
                 context->kind == CONTEXT_CREATED ? "non-primary" : kind_name(context->kind));
    if (context->generation > 1)
        text_add(&text, "generation %u, ", context->generation);
    text_add(&text, "device %d%s%s)", context->device, gpu ? ": " : "", gpu ? gpu->name : "");
    return text.data;
}

struct value *context_value(struct arena *arena, const struct context *context) {
    struct value *value = context->number ? value_object(arena) : NULL;
    value_set_int(value, "number", context->number);
    value_set_text(value, "kind", kind_name(context->kind));
    value_set_int(value, "generation", context->generation);
    value_set_int(value, "device", context->device);
    value_set(value, "created", place_value(arena, place_of(arena, context->created)));
    value_set(value, "destroyed", place_value(arena, place_of(arena, context->destroyed)));
    return value;
}

void add_handle(struct finding *finding, const char *key, const struct handle_facts *handle) {
    struct arena *arena = finding->arena;
    struct place created = place_of(arena, handle->record.created);
    struct text text = text_new(arena);
    struct value *value = value_object(arena);
    if (handle->record.kind == HANDLE_FUNCTION && handle->record.name)
        text_add(&text, "%s, ", quoted_symbol(arena, handle->record.name));
    text_add(&text, "%s",
             handle->record.kind == HANDLE_FUNCTION ? "obtained"
             : handle->record.kind == HANDLE_MODULE ? "loaded"
                                                    : "created");
    if (handle->owner.number)
        text_add(&text, " in %s", context_text(arena, &handle->owner));
    value_set(value, "context", context_value(arena, &handle->owner));
    value_set(value, "created", place_value(arena, created));
    value_set(value, "destroyed", place_value(arena, place_of(arena, handle->destruction.origin)));
    finding_add(finding, key, value, key, "%s%s", text.data, at_text(finding, created));
}

void show_current_context(struct finding *finding, const struct inquiry *inquiry,
                          const char *label) {
    struct context context = current_context(inquiry);
    struct place place = made_current(inquiry);
    finding_note(finding, label, "%s%s%s", context_text(finding->arena, &context),
                 place.call ? ", made current" : "", at_text(finding, place));
}

void show_context_origin(struct finding *finding, const char *label,
                         const struct context *context) {
    struct place created = place_of(finding->arena, context->created);
    if (created.call)
        finding_note(finding, label, "#%u was created by %s", context->number,
                     call_at_text(finding, created));
}
