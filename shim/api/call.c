#include "api/call.h"

bool api_takes(int api, enum meaning meaning) {
    uint64_t meanings = api_functions[api].meanings;
    return meanings >> meaning & 1 || (meaning == ARG_STREAM && meanings >> ARG_CONFIG & 1);
}

enum library api_library(int api) {
    return api_functions[api].library;
}

static const struct member *member_of(const struct call *call, enum meaning meaning) {
    if (!call || !call->words || !(api_functions[call->api].meanings >> meaning & 1))
        return NULL;
    const struct function_info *function = &api_functions[call->api];
    const struct member *member = &api_members[function->first];
    for (int i = 0; i < function->count; i++)
        if (member[i].meaning == meaning)
            return &member[i];
    return NULL;
}

static const word *place_of(const struct call *call, const struct member *member) {
    return &call->words[member->offset / sizeof(word)];
}

bool call_has(const struct call *call, enum meaning meaning) {
    return member_of(call, meaning) || (meaning == ARG_STREAM && (member_of(call, ARG_CONFIG) ||
                                                                  call_is(call, CALL_PER_THREAD)));
}

/* The driver and the runtime each have a struct of their own for this. */
static word stream_in_config(const struct call *call) {
    const struct member *member = member_of(call, ARG_CONFIG);
    const void *config = member ? (const void *)*place_of(call, member) : NULL;
    if (!config)
        return 0;
    return call->api < DRIVER_API_COUNT ? (word)((const CUlaunchConfig *)config)->hStream
                                        : (word)((const cudaLaunchConfig_t *)config)->stream;
}

word call_word(const struct call *call, enum meaning meaning) {
    const struct member *member = member_of(call, meaning);
    word value = member ? type_widen(&api_types[member->type], *place_of(call, member)) : 0;
    if (meaning != ARG_STREAM)
        return value;
    value = member ? value : stream_in_config(call);
    return !value && call_is(call, CALL_PER_THREAD) ? PER_THREAD_STREAM : value;
}

void call_words_by_meaning(const struct call *call, word words[MEANING_COUNT]) {
    const struct function_info *function = &api_functions[call->api];
    const struct member *member = &api_members[function->first];
    for (const struct member *end = member + function->count; member < end; member++)
        if (member->meaning)
            words[member->meaning] = type_widen(&api_types[member->type], *place_of(call, member));
}

size_t call_width(const struct call *call, enum meaning meaning) {
    const struct member *member = member_of(call, meaning);
    return member ? api_types[member->type].size : 0;
}

word call_result(const struct call *call) {
    const word *out = call_pointer(call, ARG_OUT);
    return out ? *out : 0;
}

dim3 call_dimensions(const struct call *call, enum meaning meaning) {
    const struct member *member = member_of(call, meaning);
    const CUlaunchConfig *config = call_pointer(call, ARG_CONFIG);
    dim3 result = {0, 0, 0};
    /* The driver's struct and the runtime's both begin with the grid, and then the block. */
    if (config)
        memcpy(&result, meaning == ARG_GRID ? &config->gridDimX : &config->blockDimX,
               sizeof result);
    if (!member)
        return result;
    const word *words = place_of(call, member);
    if (api_types[member->type].kind == TYPE_STRUCT)
        return *(dim3 *)memcpy(&result, words, sizeof result);
    return (dim3){(unsigned)words[0], (unsigned)words[1], (unsigned)words[2]};
}
