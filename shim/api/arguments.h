/* All of a call's arguments, by the generated description: copied, hashed, shown, or read through
 * CUDA's own types. */
#pragma once

#include "api/call.h"
#include "api/types.h"
#include "api_views.h" /* generated: TYPE_OF_<struct>, and struct <function>_arguments */
#include "base/value.h"

/* Of a longer array, only this many elements are copied. */
#define MOST_COPIED_ELEMENTS 16U

/* The call with its input structs, arrays and strings copied into `arena`, so that it outlives the
 * caller's stack and its pointers can be followed. A pointer that cannot be read becomes NULL. */
struct call call_copy(struct arena *arena, const struct call *call);

/* The call whose arguments are the fields of a C struct, as a static runtime gives them. */
struct call call_from_struct(int api, const void *fields, word words[API_MOST_WORDS]);

/* The arguments under their names in the header, or NULL if the call is to another function:
 * ARGUMENTS_OF(call, cuMemMap)->size. A per-thread-stream twin counts as the same function. */
#define ARGUMENTS_OF(call, function) ARGUMENTS_OF_SYMBOL(call, function)
#define ARGUMENTS_OF_SYMBOL(call, symbol)                                                          \
    ((const struct symbol##_arguments *)call_arguments_if(call, API_##symbol))
const void *call_arguments_if(const struct call *call, int api);

/* The input struct of this type, whichever function takes it; or NULL:
 * STRUCT_ARGUMENT(call, CUDA_MEMCPY3D)->srcPitch. For the runtime's structs, add no `struct`. */
#define STRUCT_ARGUMENT(call, type) ((const type *)call_struct_argument(call, TYPE_OF_##type))
const void *call_struct_argument(const struct call *call, int type);

/* For a family of functions that give an argument one name. False if this one has none by it. */
bool call_named(const struct call *call, const char *name, word *value);

struct argument_hashes {
    uint64_t choices; /* named constants, strings, and which pointers are NULL */
    uint64_t numbers; /* all the rest: sizes, flags and addresses */
};

/* For a call after call_copy. Adds to both hashes. */
void call_hash(const struct call *call, struct argument_hashes *hashes);

/* One argument or field, as text and as data. */
struct shown {
    const char *name, *text;
    struct value *value;
};

/* For a call after call_copy. Returns false past the last argument that is described. */
bool call_show_argument(struct arena *arena, const struct call *call, int index,
                        struct shown *shown);

/* The same for any call, and false unless the argument is a number or a named constant. */
bool call_show_number(struct arena *arena, const struct call *call, int index, struct shown *shown);

/* The buffer that the call's JIT options give for the compiler's errors, or NULL. */
const char *call_jit_error_log(const struct call *call);

struct launch_shape {
    dim3 grid, block, cluster; /* `cluster` is zero if the launch sets none */
    unsigned shared;
    enum size_mode cluster_mode, shared_mode;
};

/* For a launch after call_copy. False if its configuration could not be read. */
bool call_shape(const struct call *call, struct launch_shape *shape);

/* After a call has added a node to a graph: its parameters, or NULL if it is of another type. */
const void *call_node_parameters(const struct call *call, CUgraphNodeType type);
