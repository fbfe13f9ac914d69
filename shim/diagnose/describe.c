#include "diagnose/describe.h"

#include <inttypes.h>

#include "base/demangle.h"
#include "image/versions.h"

const char *cuda_version_text(struct arena *arena, int version) {
    return format(arena, "%d.%d", version / 1000, version % 1000 / 10);
}

const char *dotted(struct arena *arena, int number) {
    return format(arena, "%d.%d", number / 10, number % 10);
}

const char *quoted_symbol(struct arena *arena, const char *symbol) {
    enum {
        WIDTH = 72,
    };
    return format(arena, "`%s`", shorten_name(arena, demangle(arena, symbol), WIDTH));
}

const char *place_text(struct arena *arena, const struct facts *facts, const struct place *place) {
    struct text text = text_new(arena);
    if (place->has_frame)
        text_add(&text, " at %s", frame_text(arena, &place->frame));
    if (place->thread && place->thread != facts->thread)
        text_add(&text, " on thread %d", place->thread);
    return text.data;
}

const char *call_text(struct arena *arena, const struct facts *facts, const struct place *place) {
    return format(arena, "%s%s", place->call ? place->call : "a call that was not seen",
                  place_text(arena, facts, place));
}

const char *block_text(struct arena *arena, const struct facts *facts,
                       const struct pointer_facts *pointer) {
    return format(arena, "%s from %s", format_bytes(arena, pointer->block.size),
                  call_text(arena, facts, &pointer->allocated));
}

const char *in_callers_api(const struct facts *facts, const char *runtime, const char *driver) {
    return starts_with(facts->call, "cuda") ? runtime : driver;
}

void gpu_json(struct text *json, const char *key, const struct gpu *gpu) {
    json_open(json, key, '{');
    json_int(json, "ordinal", gpu->ordinal);
    json_text(json, "name", gpu->name);
    json_text(json, "arch", format(json->arena, "sm_%d", gpu->arch));
    json_text(json, "pci", gpu->pci);
    json_close(json, '}');
}

void driver_json(struct text *json, const char *release, int version) {
    if (!version)
        return;
    json_open(json, "driver", '{');
    json_text(json, "release", release);
    json_text(json, "cuda", cuda_version_text(json->arena, version));
    json_text(json, "ptx", dotted(json->arena, ptx_ceiling(version)));
    json_close(json, '}');
}

void pointer_json(struct text *json, const char *key, const struct pointer_facts *pointer) {
    static const char kinds[][12] = {"", "null", "allocated", "freed", "unseen", "host", "unknown"};
    if (pointer->kind == POINTER_ABSENT)
        return;
    json_open(json, key, '{');
    json_text(json, "address", format(json->arena, "0x%" PRIxPTR, pointer->address));
    json_text(json, "kind", kinds[pointer->kind]);
    if (pointer->block.kind) {
        json_unsigned(json, "offset", pointer->address - pointer->block.value);
        json_unsigned(json, "size", pointer->block.size);
        json_int(json, "device", pointer->block.device);
    }
    place_json(json, "allocated", &pointer->allocated);
    place_json(json, "freed", &pointer->freed);
    json_close(json, '}');
}

static const char *kind_name(enum context_kind kind) {
    switch (kind) {
    case CONTEXT_PRIMARY:
        return "primary";
    case CONTEXT_CREATED:
        return "created";
    case CONTEXT_GREEN:
        return "green";
    default:
        return "unknown";
    }
}

const char *context_text(struct arena *arena, const struct context_facts *context) {
    const struct context *record = &context->record;
    if (!record->number)
        return "a context that gpushim has no record of";
    struct text text = text_new(arena);
    text_add(&text, "context #%u (", record->number);
    if (record->kind != CONTEXT_UNSEEN)
        text_add(&text, "%s, ",
                 record->kind == CONTEXT_CREATED ? "non-primary" : kind_name(record->kind));
    if (record->generation > 1)
        text_add(&text, "generation %u, ", record->generation);
    text_add(&text, "device %d", record->device);
    if (context->gpu)
        text_add(&text, ": %s", context->gpu->name);
    text_add(&text, ")");
    return text.data;
}

const char *handle_noun(const struct handle_facts *handle) {
    static const char nouns[HANDLE_KIND_LIMIT][10] = {
        [HANDLE_CONTEXT] = "context",   [HANDLE_STREAM] = "stream", [HANDLE_EVENT] = "event",
        [HANDLE_FUNCTION] = "function", [HANDLE_MODULE] = "module",
    };
    return nouns[handle->record.kind];
}

void place_json(struct text *json, const char *key, const struct place *place) {
    if (!place->call)
        return;
    json_open(json, key, '{');
    json_text(json, "call", place->call);
    json_int(json, "thread", place->thread);
    if (place->has_frame)
        frame_json(json, "at", &place->frame);
    json_close(json, '}');
}

void context_json(struct text *json, const char *key, const struct context_facts *context) {
    if (!context->record.number)
        return;
    json_open(json, key, '{');
    json_int(json, "number", context->record.number);
    json_text(json, "kind", kind_name(context->record.kind));
    json_int(json, "generation", context->record.generation);
    json_int(json, "device", context->record.device);
    place_json(json, "created", &context->created);
    place_json(json, "destroyed", &context->destroyed);
    json_close(json, '}');
}

void describe_gpu(struct finding *finding, const struct facts *facts) {
    const struct gpu *gpu = facts->gpu;
    if (gpu)
        finding_row(finding, "gpu", "device %d: %s, sm_%d, PCI %s", gpu->ordinal, gpu->name,
                    gpu->arch, gpu->pci);
}

void describe_driver(struct finding *finding, const struct facts *facts) {
    struct arena *arena = finding->arena;
    if (!facts->driver_version)
        return;
    const char *ceiling = dotted(arena, ptx_ceiling(facts->driver_version));
    finding_row(finding, "driver", "%s%ssupports up to CUDA %s and PTX %s",
                facts->driver_release ? facts->driver_release : "",
                facts->driver_release ? ", which " : "",
                cuda_version_text(arena, facts->driver_version), ceiling);
}

void describe_handle(struct finding *finding, const struct facts *facts, const char *key,
                     const struct handle_facts *handle) {
    struct arena *arena = finding->arena;
    struct text text = text_new(arena);
    if (handle->record.kind == HANDLE_FUNCTION && handle->record.name)
        text_add(&text, "%s, ", quoted_symbol(arena, handle->record.name));
    text_add(&text, "%s",
             handle->record.kind == HANDLE_FUNCTION ? "obtained"
             : handle->record.kind == HANDLE_MODULE ? "loaded"
                                                    : "created");
    if (handle->owner.record.number)
        text_add(&text, " in %s", context_text(arena, &handle->owner));
    finding_row(finding, key, "%s%s", text.data, place_text(arena, facts, &handle->created));

    json_open(&finding->evidence, key, '{');
    context_json(&finding->evidence, "context", &handle->owner);
    place_json(&finding->evidence, "created", &handle->created);
    place_json(&finding->evidence, "destroyed", &handle->died);
    json_close(&finding->evidence, '}');
}

void describe_context_origin(struct finding *finding, const struct facts *facts, const char *label,
                             const struct context_facts *context) {
    if (context->created.call)
        finding_row(finding, label, "#%u was made by %s%s", context->record.number,
                    context->created.call, place_text(finding->arena, facts, &context->created));
}

void describe_start(struct finding *finding, const struct facts *facts) {
    const struct place *place = &facts->start.place;
    const struct frame *top = stack_top(&facts->stack);
    place_json(&finding->evidence, "started", place);
    if (place->call && (!top || top->offset != place->frame.offset || facts->start.outdated))
        finding_row(finding, "start", "CUDA was started by %s",
                    call_text(finding->arena, facts, place));
}

void describe_other_users(struct finding *finding, const struct facts *facts) {
    enum {
        MOST_SHOWN = 4,
    };
    const struct gpu_usage *usage = &facts->memory.usage;
    struct text *json = &finding->evidence;
    json_open(json, "processes", '[');
    for (int i = 0; i < usage->user_count; i++) {
        const struct gpu_user *user = &usage->users[i];
        if (i < MOST_SHOWN)
            finding_row(finding, i ? "" : "others", "%s in process %d%s%s%s",
                        user->bytes ? format_bytes(finding->arena, user->bytes) : "some", user->pid,
                        *user->name ? " (" : "", user->name, *user->name ? ")" : "");
        json_open(json, NULL, '{');
        json_int(json, "pid", user->pid);
        json_text(json, "name", user->name);
        json_unsigned(json, "bytes", user->bytes);
        json_close(json, '}');
    }
    json_close(json, ']');
    if (usage->user_count > MOST_SHOWN)
        finding_row(finding, "", "and %d more", usage->user_count - MOST_SHOWN);
    if (usage->user_count && usage->includes_self)
        finding_row(finding, "",
                    "these are the host's process ids, and one of them is this process");
}

void describe_earlier(struct finding *finding, const struct facts *facts) {
    if (!facts->earlier)
        return;
    finding_row(finding, "earlier", "%s", facts->earlier);
    json_text(&finding->evidence, "earlier", facts->earlier);
}

void describe_current_context(struct finding *finding, const struct facts *facts,
                              const char *label) {
    finding_row(finding, label, "%s%s%s", context_text(finding->arena, &facts->current),
                facts->made_current.call ? ", made current" : "",
                place_text(finding->arena, facts, &facts->made_current));
}

static void cause_at(struct finding *finding, const struct frame *frame) {
    if (frame && frame->file)
        finding_cause(finding, "%s", frame_line(finding->arena, frame));
    else if (frame && frame->object)
        finding_cause(finding, "%s %" PRIx64, file_name(frame->object), frame->offset);
}

void cause_at_place(struct finding *finding, const struct place *place) {
    cause_at(finding, place->has_frame ? &place->frame : NULL);
}

/* In a stripped program the first frames are the same for every caller. */
void cause_at_call(struct finding *finding, const struct facts *facts) {
    const struct stack *stack = &facts->stack;
    for (int i = stack->first; i < MIN(stack->first + 6, stack->count); i++) {
        cause_at(finding, &stack->frames[i]);
        if (stack->frames[i].symbol)
            break;
    }
}
