/* One call to CUDA, with all of its arguments. Code that serves a family of functions asks for an
 * argument by its meaning, and for what a function does by its traits; calls.txt assigns both. Code
 * for one function, or one struct, uses the typed views in arguments.h. */
#pragma once

#include "api/codes.h"
#include "api/functions.h"
#include "api/types.h"

enum meaning {
    ARG_CONTEXT = 1,
    ARG_STREAM,
    ARG_EVENT,
    ARG_END_EVENT,
    ARG_FUNCTION, /* a CUfunction or a CUkernel */
    ARG_MODULE,   /* a CUmodule or a CUlibrary */
    ARG_GRAPH,
    ARG_LINK, /* a CUlinkState, or the runtime's handle for a fatbin */
    ARG_DEVICE,
    ARG_HOST_SYMBOL, /* a kernel or variable, by its host address */
    ARG_OUT,         /* where the result goes */
    ARG_OUT_SIZE,
    ARG_MEMORY, /* in a copy, the destination */
    ARG_SOURCE,
    ARG_SIZE,
    ARG_HEIGHT,
    ARG_FLAGS,
    ARG_ATTRIBUTE,
    ARG_VALUE,
    ARG_VERSION,
    ARG_NAME,
    ARG_PATH,
    ARG_IMAGE,
    ARG_INPUT_TYPE,
    ARG_OPTION_COUNT, /* of options for the JIT compiler */
    ARG_OPTIONS,
    ARG_OPTION_VALUES,
    ARG_GRID, /* a dim3, or the first of three arguments */
    ARG_BLOCK,
    ARG_SHARED,
    ARG_CONFIG,     /* of a launch, in place of its grid, block, shared memory and stream */
    ARG_PARAMETERS, /* a kernel's */
    ARG_EXTRA,      /* the same, in one buffer */
    ARG_HOST_FUNCTION,
    ARG_USER_DATA,
    ARG_COMMUNICATOR,
    ARG_DATATYPE,
    ARG_OPERATION,
    ARG_RANK, /* a root or a peer */
    MEANING_COUNT,
};

enum call_trait {
    CALL_PER_THREAD,   /* its stream 0 is the per-thread default stream */
    CALL_ONLY_ANSWERS, /* any code that it returns is a normal result, not a failure */
    CALL_FETCHES_ERROR,
    CALL_CLEARS_ERROR,
    CALL_DESTROYS,
    CALL_WAITS, /* or may: its success tells the program that earlier work has finished */
    CALL_WAITS_FOR_STREAM,
    CALL_WAITS_FOR_EVENT,
    CALL_WAITS_FOR_CONTEXT,
    CALL_POLLS,
    CALL_ADDS_CALLBACK, /* a host function that is also given the stream and a status */

    CALL_CREATES_CONTEXT,
    CALL_ASKS_CURRENT, /* which context or device is current */
    CALL_RESETS,
    CALL_ENABLES_PEER,
    CALL_DISABLES_PEER,
    CALL_RECORDS_EVENT,
    CALL_TIMES_EVENTS,
    CALL_ENDS_CAPTURE,

    CALL_LOADS_CODE,   /* or may, since loading is lazy */
    CALL_LOADS_LAZILY, /* it succeeds whatever the image, which is read at the first lookup */
    CALL_SYMBOL_LOOKUP,
    CALL_VARIABLE,     /* its name or host symbol is a variable's, not a kernel's */
    CALL_FINDS_KERNEL, /* the first half of a launch under runtime 13 */
    CALL_LAUNCH,
    CALL_CHEVRONS, /* <<<>>> compiles to it, and discards its result */
    CALL_SETS_KERNEL_ATTRIBUTE,

    CALL_ALLOCATES,
    CALL_FREES,
    CALL_HOST_MEMORY, /* with the two above: pinned host memory, not the device's */
    CALL_MANAGED_MEMORY,
    CALL_MOVES_DATA,   /* any copy or fill */
    CALL_RUNTIME_COPY, /* the runtime's function above such a copy */
    CALL_COPIES,       /* one of those that take one range of bytes */
    CALL_TO_DEVICE,
    CALL_FROM_DEVICE,
    CALL_TAKES_PITCH, /* as an argument of its own, with the width as ARG_SIZE */
    CALL_SHARES_MEMORY,
    CALL_NEEDS_MANAGED,

    /* Programs use these calls as queries, and expect some to fail. */
    CALL_CONTEXT_QUERY,
    CALL_DEVICE_QUERY,
    CALL_KERNEL_QUERY,
    CALL_POINTER_QUERY,

    /* Of the libraries' functions: see libraries.txt. */
    CALL_STARTS_LIBRARY,
    CALL_PLANS,
    CALL_PLANS_IN_BULK,
    CALL_TAKES_ALGORITHM,
    CALL_TAKES_UNIQUE_ID,
    CALL_GIVES_LATE_ERROR, /* through its second argument */
    CALL_GIVES_LAST_ERROR, /* as text, which is then forgotten */

    /* NCCL's calls that involve other ranks have the first of these, and perhaps more. */
    CALL_INVOLVES_RANKS,
    CALL_JOINS,
    CALL_JOINS_ALL, /* it makes every rank of a communicator */
    CALL_DERIVES,   /* one communicator from another */
    CALL_ENDS_COMMUNICATOR,
    CALL_FREES_COMMUNICATOR,
    CALL_ABORTS,
    CALL_COLLECTIVE,
    CALL_TRANSFERS, /* between two ranks */
    CALL_SENDS,
    CALL_STARTS_GROUP,
    CALL_ENDS_GROUP,
};

/* Stream handles up to this one are default streams; 0 and 1 are both the legacy one. */
#define PER_THREAD_STREAM ((word)CU_STREAM_PER_THREAD)

struct call {
    uint16_t api;
    /* Each argument in a word of its own, and a struct in as many as it takes. NULL if they were
     * not seen. Pointers are the program's and may be invalid, except after call_copy. */
    const word *words;
    const word *given; /* after call_copy: the words as the program gave them */
    /* Noted before a call that destroys, or that is timed. */
    uint64_t began;
    uint32_t context_number;
};

static inline bool api_is(int api, enum call_trait trait) {
    return api >= 0 && api_functions[api].traits >> trait & 1;
}

static inline int api_word_count(int api) {
    return api_functions[api].words;
}

bool api_takes(int api, enum meaning meaning);
enum library api_library(int api);

/* These take NULL for no call, which has no traits and no arguments. */
static inline bool call_is(const struct call *call, enum call_trait trait) {
    return call && api_is(call->api, trait);
}

bool call_has(const struct call *call, enum meaning meaning);

/* 0 if the call has no such argument. ARG_STREAM also looks inside a launch's configuration, and
 * gives PER_THREAD_STREAM for the 0 of a per-thread twin. */
word call_word(const struct call *call, enum meaning meaning);

static inline int call_int(const struct call *call, enum meaning meaning) {
    return (int)call_word(call, meaning);
}

static inline void *call_pointer(const struct call *call, enum meaning meaning) {
    return (void *)call_word(call, meaning);
}

/* All of the arguments in one pass, each at its meaning. Other places keep their values. */
void call_words_by_meaning(const struct call *call, word words[MEANING_COUNT]);

/* The size of the argument's type in bytes, or 0. */
size_t call_width(const struct call *call, enum meaning meaning);

/* After success: the handle or address that the call wrote to ARG_OUT. */
word call_result(const struct call *call);

/* ARG_GRID or ARG_BLOCK; zero if the call has none. */
dim3 call_dimensions(const struct call *call, enum meaning meaning);
