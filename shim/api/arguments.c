#include "api/arguments.h"

#include <inttypes.h>

#include "base/readable.h"

/* A function's arguments, or a struct's fields, and where they are in memory. */
struct group {
    const struct member *members;
    int count;
    const char *data;
};

static struct group arguments_of(const struct call *call) {
    const struct function_info *function = &api_functions[call->api];
    return (struct group){&api_members[function->first], call->words ? function->count : 0,
                          (const char *)call->words};
}

static struct group fields_of(const struct type *type, const void *data) {
    return (struct group){&api_members[type->first], type->count, data};
}

static word read_member(struct group group, int index) {
    const struct member *member = &group.members[index];
    return type_read(&api_types[member->type], group.data + member->offset);
}

/* A union's member holds nothing unless the tag beside the union selects it. */
static bool is_in_use(struct group group, int index) {
    const struct member *member = &group.members[index];
    return !member->tag || (int)read_member(group, member->tag - 1) == member->tag_value;
}

static size_t array_length(struct group group, int index) {
    const struct member *member = &group.members[index];
    word length = member->length ? read_member(group, member->length - 1) : 1;
    return MIN(length - MIN(length, member->shorter), MOST_COPIED_ELEMENTS);
}

/* NOLINTBEGIN(misc-no-recursion): each follows pointers as deep as CUDA's types nest. */

static void copy_inputs(struct arena *arena, struct group group) {
    for (int i = 0; i < group.count; i++) {
        const struct type *type = &api_types[group.members[i].type];
        char *place = (char *)group.data + group.members[i].offset;
        if ((type->kind != TYPE_STRING && type->kind != TYPE_POINTER) || !is_in_use(group, i))
            continue;
        const void *given = (const void *)read_member(group, i);
        if (type->kind == TYPE_STRING) {
            const char *string = readable_string(given);
            size_t size = string ? strlen(string) + 1 : 0;
            /* A long one is a mangled name, which stays where it is. */
            char *copy = string && size <= KIB / 4 ? arena_array(arena, size, 1) : NULL;
            string = copy ? memcpy(copy, string, size) : string;
            memcpy(place, &string, sizeof string);
            continue;
        }
        const struct type *element = &api_types[type->first];
        size_t length = array_length(group, i);
        char *copy = given ? arena_array(arena, length, element->size) : NULL;
        copy = copy && readable_copy(copy, given, length * element->size) ? copy : NULL;
        memcpy(place, &copy, sizeof copy);
        for (size_t at = 0; copy && element->kind == TYPE_STRUCT && at < length; at++)
            copy_inputs(arena, fields_of(element, copy + at * element->size));
    }
}

static void hash_group(struct group group, struct argument_hashes *hashes);

static void hash_item(const struct type *type, const char *place, size_t length,
                      struct argument_hashes *hashes) {
    word value = type_read(type, place);
    if (type->kind == TYPE_STRUCT) {
        hash_group(fields_of(type, place), hashes);
    } else if (type->kind == TYPE_STRING) {
        hashes->choices = hash_string(hashes->choices, (const char *)value);
    } else if (type->kind == TYPE_POINTER) {
        const struct type *element = &api_types[type->first];
        hashes->choices = hash_word(hashes->choices, !value);
        for (size_t at = 0; value && at < length; at++)
            hash_item(element, (const char *)value + at * element->size, 0, hashes);
    } else if (type->kind == TYPE_ENUM && enum_name(type, (int)value)) {
        hashes->choices = hash_word(hashes->choices, value);
    } else if (type->kind != TYPE_OPAQUE) {
        hashes->choices = hash_word(hashes->choices, type->kind == TYPE_ADDRESS && !value);
        hashes->numbers = hash_word(hashes->numbers, value);
    }
}

static void hash_group(struct group group, struct argument_hashes *hashes) {
    for (int i = 0; i < group.count; i++)
        if (is_in_use(group, i))
            hash_item(&api_types[group.members[i].type], group.data + group.members[i].offset,
                      array_length(group, i), hashes);
}

static struct shown show_member(struct arena *arena, struct group group, int index);

/* Most fields of most structs are zero, so the text leaves those out. */
static struct shown show_struct(struct arena *arena, struct group fields) {
    struct text text = text_new(arena);
    struct value *object = value_object(arena);
    for (int i = 0; i < fields.count; i++) {
        if (!is_in_use(fields, i))
            continue;
        struct shown field = show_member(arena, fields, i);
        value_set(object, field.name, field.value);
        if (read_member(fields, i) || api_types[fields.members[i].type].kind == TYPE_ENUM)
            text_join(&text, ", ", format(arena, ".%s = %s", field.name, field.text));
    }
    return (struct shown){NULL, format(arena, "{%s}", text.length ? text.data : "0"), object};
}

static struct shown show_words(struct arena *arena, const char *text) {
    return (struct shown){NULL, text, value_text(arena, text)};
}

static struct shown show_item(struct arena *arena, const struct type *type, const char *place) {
    word value = type_read(type, place);
    switch (type->kind) {
    case TYPE_STRUCT:
        return show_struct(arena, fields_of(type, place));
    case TYPE_UNSIGNED:
        return (struct shown){NULL, format(arena, "%" PRIuPTR, value),
                              value_unsigned(arena, value)};
    case TYPE_ENUM:
        if (enum_name(type, (int)value))
            return show_words(arena, enum_name(type, (int)value));
        /* fall through */
    case TYPE_SIGNED:
        return (struct shown){NULL, format(arena, "%" PRId64, (int64_t)value),
                              value_int(arena, (int64_t)value)};
    case TYPE_REAL: {
        float narrow;
        double wide;
        memcpy(&narrow, &value, sizeof narrow);
        memcpy(&wide, &value, sizeof wide);
        return show_words(arena, format(arena, "%g", type->size == sizeof narrow ? narrow : wide));
    }
    case TYPE_OPAQUE:
        return (struct shown){NULL, "?", value_text(arena, NULL)};
    default:
        break;
    }
    if (!value)
        return (struct shown){NULL, "NULL", value_text(arena, NULL)};
    if (type->kind == TYPE_STRING)
        return (struct shown){NULL, format(arena, "\"%.200s\"", (const char *)value),
                              value_text(arena, (const char *)value)};
    return show_words(arena, format(arena, "0x%" PRIxPTR, value));
}

static struct shown show_array(struct arena *arena, const struct type *element, const char *data,
                               size_t length) {
    struct text text = text_new(arena);
    struct value *array = value_array(arena);
    for (size_t at = 0; at < length; at++) {
        struct shown item = show_item(arena, element, data + at * element->size);
        text_join(&text, ", ", item.text);
        value_append(array, item.value);
    }
    return (struct shown){NULL, format(arena, "[%s]", text.data), array};
}

static struct shown show_member(struct arena *arena, struct group group, int index) {
    const struct member *member = &group.members[index];
    const struct type *type = &api_types[member->type];
    const char *input = type->kind == TYPE_POINTER ? (const char *)read_member(group, index) : NULL;
    struct shown shown = !input           ? show_item(arena, type, group.data + member->offset)
                         : member->length ? show_array(arena, &api_types[type->first], input,
                                                       array_length(group, index))
                                          : show_item(arena, &api_types[type->first], input);
    shown.name = &api_strings[member->name];
    return shown;
}

/* NOLINTEND(misc-no-recursion) */

struct call call_copy(struct arena *arena, const struct call *call) {
    struct call copy = *call;
    size_t count = api_functions[call->api].words;
    word *words = call->words ? arena_array(arena, 2 * count, sizeof *words) : NULL;
    copy.words = words ? memcpy(words, call->words, count * sizeof *words) : NULL;
    copy.given = words ? memcpy(words + count, call->words, count * sizeof *words) : NULL;
    copy_inputs(arena, arguments_of(&copy));
    return copy;
}

struct call call_from_struct(int api, const void *fields, word words[API_MOST_WORDS]) {
    struct call call = {.api = (uint16_t)api, .words = words};
    struct group arguments = arguments_of(&call);
    size_t offset = 0;
    size_t slot = 0;
    memset(words, 0, API_MOST_WORDS * sizeof *words);
    /* A signature that differs between releases is not described, but starts with pointers. */
    if (!arguments.count && fields)
        readable_copy(words, fields, 4 * sizeof *words);
    for (int i = 0; i < arguments.count; i++) {
        const struct type *type = &api_types[arguments.members[i].type];
        offset = (offset + type->alignment - 1) / type->alignment * type->alignment;
        /* Past an argument that is not described, nothing can be found. */
        if (type->kind == TYPE_OPAQUE || arguments.members[i].offset != slot * sizeof *words)
            return (struct call){.api = (uint16_t)api};
        memcpy((char *)words + arguments.members[i].offset, (const char *)fields + offset,
               type->size);
        offset += type->size;
        slot += (type->size + sizeof *words - 1) / sizeof *words;
    }
    return call;
}

const void *call_arguments_if(const struct call *call, int api) {
    return call && api_functions[call->api].plain == api ? call->words : NULL;
}

const void *call_struct_argument(const struct call *call, int type) {
    struct group arguments = call ? arguments_of(call) : (struct group){0};
    for (int i = 0; i < arguments.count; i++) {
        const struct type *own = &api_types[arguments.members[i].type];
        if (own->kind == TYPE_POINTER && own->first == type && array_length(arguments, i))
            return (const void *)read_member(arguments, i);
    }
    return NULL;
}

bool call_named(const struct call *call, const char *name, word *value) {
    struct group arguments = call ? arguments_of(call) : (struct group){0};
    for (int i = 0; i < arguments.count; i++) {
        if (equals(&api_strings[arguments.members[i].name], name)) {
            *value = read_member(arguments, i);
            return true;
        }
    }
    return false;
}

void call_hash(const struct call *call, struct argument_hashes *hashes) {
    hashes->choices = hash_word(hashes->choices, call->api);
    hash_group(arguments_of(call), hashes);
}

bool call_show_number(struct arena *arena, const struct call *call, int index,
                      struct shown *shown) {
    struct group arguments = arguments_of(call);
    int kind = arguments.data && index < arguments.count
                   ? api_types[arguments.members[index].type].kind
                   : TYPE_OPAQUE;
    if (kind != TYPE_SIGNED && kind != TYPE_UNSIGNED && kind != TYPE_ENUM)
        return false;
    *shown = show_member(arena, arguments, index);
    return true;
}

bool call_show_argument(struct arena *arena, const struct call *call, int index,
                        struct shown *shown) {
    struct group arguments = arguments_of(call);
    if (!arguments.data || index >= arguments.count)
        return false;
    *shown = show_member(arena, arguments, index);
    size_t slot = arguments.members[index].offset / sizeof(word);
    if (!call->words[slot] && call->given[slot]) {
        shown->value = value_text(arena, format(arena, "0x%" PRIxPTR, call->given[slot]));
        shown->text = format(arena, "0x%" PRIxPTR ", which cannot be read", call->given[slot]);
    }
    return true;
}

const char *call_jit_error_log(const struct call *call) {
    const CUjit_option *options = call_pointer(call, ARG_OPTIONS);
    const char *const *values = call_pointer(call, ARG_OPTION_VALUES);
    for (unsigned i = 0;
         options && values && i < MIN((unsigned)call_int(call, ARG_OPTION_COUNT), 64U); i++) {
        CUjit_option option;
        const char *buffer;
        if (readable_copy(&option, &options[i], sizeof option) &&
            option == CU_JIT_ERROR_LOG_BUFFER && readable_copy(&buffer, &values[i], sizeof buffer))
            return buffer;
    }
    return NULL;
}

/* The driver's attributes and the runtime's have the same ids and layout. */
static void read_attributes(const CUlaunchAttribute *list, unsigned count,
                            struct launch_shape *shape) {
    _Static_assert(sizeof(CUlaunchAttribute) == sizeof(cudaLaunchAttribute), "one layout");
    for (unsigned i = 0; list && i < MIN(count, MOST_COPIED_ELEMENTS); i++) {
        unsigned id = list[i].id;
        if (id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
            memcpy(&shape->cluster, &list[i].value, sizeof shape->cluster);
        else if (id == LAUNCH_ATTRIBUTE_CLUSTER_MODE)
            memcpy(&shape->cluster_mode, &list[i].value, sizeof shape->cluster_mode);
        else if (id == LAUNCH_ATTRIBUTE_SHARED_MODE)
            memcpy(&shape->shared_mode, &list[i].value, sizeof shape->shared_mode);
    }
}

bool call_shape(const struct call *call, struct launch_shape *shape) {
    const CUlaunchConfig *driver = STRUCT_ARGUMENT(call, CUlaunchConfig);
    const cudaLaunchConfig_t *runtime = STRUCT_ARGUMENT(call, cudaLaunchConfig_t);
    *shape = (struct launch_shape){.grid = call_dimensions(call, ARG_GRID),
                                   .block = call_dimensions(call, ARG_BLOCK),
                                   .shared = (unsigned)call_word(call, ARG_SHARED)};
    if (driver) {
        shape->grid = (dim3){driver->gridDimX, driver->gridDimY, driver->gridDimZ};
        shape->block = (dim3){driver->blockDimX, driver->blockDimY, driver->blockDimZ};
        shape->shared = driver->sharedMemBytes;
        read_attributes(driver->attrs, driver->numAttrs, shape);
    } else if (runtime) {
        shape->grid = runtime->gridDim;
        shape->block = runtime->blockDim;
        shape->shared = (unsigned)runtime->dynamicSmemBytes;
        read_attributes((const void *)runtime->attrs, runtime->numAttrs, shape);
    }
    return driver || runtime || call_has(call, ARG_GRID);
}

const void *call_node_parameters(const struct call *call, CUgraphNodeType type) {
    /* CUgraphNodeParams, which the oldest headers lack. */
    const struct {
        CUgraphNodeType type;
        int reserved[3];
        word parameters[1];
    } *any = call_pointer(call, ARG_SOURCE);
    return !any ? call_pointer(call, ARG_VALUE) : any->type == type ? any->parameters : NULL;
}
