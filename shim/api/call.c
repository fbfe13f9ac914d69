#include "api/call.h"

#include "api/arguments.h"

bool api_is(int api, enum call_trait trait) {
    return api >= 0 && api_functions[api].traits >> trait & 1;
}

bool api_takes(int api, enum meaning meaning) {
    uint64_t meanings = api_functions[api].meanings;
    return meanings >> meaning & 1 || (meaning == ARG_STREAM && meanings >> ARG_CONFIG & 1);
}

enum library api_library(int api) {
    return api_functions[api].library;
}

int api_word_count(int api) {
    return api_functions[api].words;
}

bool call_is(const struct call *call, enum call_trait trait) {
    return call && api_is(call->api, trait);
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

static word stream_in_config(const struct call *call) {
    if (!member_of(call, ARG_CONFIG))
        return 0;
    const CUlaunchConfig *driver = STRUCT_ARGUMENT(call, CUlaunchConfig);
    const cudaLaunchConfig_t *runtime = STRUCT_ARGUMENT(call, cudaLaunchConfig_t);
    return driver ? (word)driver->hStream : runtime ? (word)runtime->stream : 0;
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

static dim3 dimensions(const struct call *call, enum meaning meaning) {
    const struct member *member = member_of(call, meaning);
    dim3 result = {0, 0, 0};
    if (!member)
        return result;
    const word *words = place_of(call, member);
    if (api_types[member->type].kind == TYPE_STRUCT)
        return *(dim3 *)memcpy(&result, words, sizeof result);
    return (dim3){(unsigned)words[0], (unsigned)words[1], (unsigned)words[2]};
}

/* The driver's attributes and the runtime's have different names for their fields. */
#define FIND_CLUSTER(config, cluster_id, value, shape)                                             \
    for (unsigned i = 0; (config)->attrs && i < MIN((config)->numAttrs, MOST_COPIED_ELEMENTS);     \
         i++)                                                                                      \
        if ((config)->attrs[i].id == (cluster_id))                                                 \
            (shape)->cluster = (dim3) {                                                            \
                (config)->attrs[i].value.clusterDim.x, (config)->attrs[i].value.clusterDim.y,      \
                    (config)->attrs[i].value.clusterDim.z                                          \
            }

bool call_shape(const struct call *call, struct launch_shape *shape) {
    const CUlaunchConfig *driver = STRUCT_ARGUMENT(call, CUlaunchConfig);
    const cudaLaunchConfig_t *runtime = STRUCT_ARGUMENT(call, cudaLaunchConfig_t);
    *shape = (struct launch_shape){.grid = dimensions(call, ARG_GRID),
                                   .block = dimensions(call, ARG_BLOCK),
                                   .shared = (unsigned)call_word(call, ARG_SHARED)};
    if (driver) {
        shape->grid = (dim3){driver->gridDimX, driver->gridDimY, driver->gridDimZ};
        shape->block = (dim3){driver->blockDimX, driver->blockDimY, driver->blockDimZ};
        shape->shared = driver->sharedMemBytes;
        FIND_CLUSTER(driver, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, value, shape);
    } else if (runtime) {
        shape->grid = runtime->gridDim;
        shape->block = runtime->blockDim;
        shape->shared = (unsigned)runtime->dynamicSmemBytes;
        FIND_CLUSTER(runtime, cudaLaunchAttributeClusterDimension, val, shape);
    }
    return driver || runtime || call_has(call, ARG_GRID);
}
