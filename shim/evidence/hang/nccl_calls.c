#include "evidence/hang/nccl_calls.h"

#include <inttypes.h>
#include <stdio.h>

#include "api/call.h"
#include "evidence/places/place.h"
#include "evidence/places/python_lines.h"
#include "record/places/python_places.h"

static const struct {
    char name[16];
    uint8_t bytes;
} datatypes[] = {{"ncclInt8", 1},     {"ncclUint8", 1},      {"ncclInt32", 4},
                 {"ncclUint32", 4},   {"ncclInt64", 8},      {"ncclUint64", 8},
                 {"ncclFloat16", 2},  {"ncclFloat32", 4},    {"ncclFloat64", 8},
                 {"ncclBfloat16", 2}, {"ncclFloat8e4m3", 1}, {"ncclFloat8e5m2", 1}};

/* Those that a program makes have later numbers, which differ between ranks. */
static const char operations[][12] = {"ncclSum", "ncclProd", "ncclMax",
                                      "ncclMin", "ncclAvg",  "custom"};

static bool has_known_type(const struct nccl_call *call) {
    return (unsigned)call->datatype < COUNT_OF(datatypes);
}

static const char *operation_of(const struct nccl_call *call) {
    return operations[MIN((unsigned)call->operation, COUNT_OF(operations) - 1)];
}

const char *nccl_call_arguments(struct arena *arena, const struct nccl_call *call) {
    struct text text = text_new(arena);
    if (call->datatype == NOT_TAKEN)
        return "";
    text_add(&text, "%" PRIu64 " of %s", call->count,
             has_known_type(call) ? datatypes[call->datatype].name
                                  : format(arena, "type %d", call->datatype));
    if (call->operation != NOT_TAKEN)
        text_add(&text, ", %s", operation_of(call));
    if (call->root != NOT_TAKEN)
        text_add(&text, ", %s %d", api_is(call->origin.api, CALL_TRANSFERS) ? "peer" : "root",
                 call->root);
    return text.data;
}

static const char *python_place(struct arena *arena, const struct python_stack *python) {
    const struct python_frame *frame = python_users_frame(python);
    const char *text = python_line_text(arena, frame);
    while (++frame < python->frames + python->count)
        if (frame->is_own)
            return format(arena, "%s, from %s", text, python_line_text(arena, frame));
    return text;
}

const char *nccl_call_place(struct arena *arena, struct origin origin, bool reads_files) {
    struct python_stack python;
    struct stack stack;
    python_place_stack(sites_python_place(origin.site), &python);
    if (python.count || !reads_files)
        return python.count ? python_place(arena, &python) : NULL;
    stack_of_site(arena, origin.site, &stack);
    const struct frame *top = stack_top(&stack);
    if (!top || stack.first + 1 == stack.count || !top[1].file)
        return top ? frame_text(arena, top) : NULL;
    return format(arena, "%s, from %s", frame_text(arena, top), frame_line(arena, top + 1));
}

const char *nccl_last_call_text(struct arena *arena, const struct communicator *communicator) {
    const struct nccl_call *last = &communicator->last;
    const char *arguments = nccl_call_arguments(arena, last);
    const char *place = nccl_call_place(arena, last->origin, true);
    bool is_numbered = !api_is(last->origin.api, CALL_TRANSFERS);
    return format(arena, "as rank %d of %d it last started %s%s%s%s", communicator->member,
                  communicator->size, api_names[last->origin.api],
                  is_numbered ? format(arena, " #%" PRIu64, communicator->started) : "",
                  *arguments ? format(arena, " (%s)", arguments) : "",
                  place ? format(arena, " at %s", place) : "");
}

/* Only a reduction cares what its bytes mean. ncclBcast is ncclBroadcast's older form, and a
 * name that ends in Config only adds tuning. */
uint64_t nccl_call_signature(const struct nccl_call *call) {
    uint64_t hash =
        hash_word(1, call->count * (has_known_type(call) ? datatypes[call->datatype].bytes : 1));
    const char *name = api_names[call->origin.api];
    if (api_is(call->origin.api, CALL_TRANSFERS))
        return hash;
    if (call->operation != NOT_TAKEN)
        hash = hash_string(hash_word(hash, (uint64_t)call->datatype), operation_of(call));
    char plain[32];
    snprintf(plain, sizeof plain, "%.*s",
             (int)(strlen(name) - (ends_with(name, "Config") ? strlen("Config") : 0)), name);
    return hash_string(hash_word(hash, (uint64_t)call->root),
                       equals(name, "ncclBcast") ? "ncclBroadcast" : plain);
}
