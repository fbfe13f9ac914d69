/* One call's arguments, by meaning. hook/calls.txt and the CUDA headers say which argument fills
 * which field; the rest stay zero. Pointers are the program's and may be invalid. */
#pragma once

#include "base/base.h"

/* Handle arguments that the function has, since zero is a meaningful value for them. */
enum call_has {
    HAS_CONTEXT = 1,
    HAS_STREAM = 2,
    HAS_EVENT = 4,
    HAS_END_EVENT = 8,
    HAS_FUNCTION = 16,
    HAS_MODULE = 32,
    HAS_IMAGE = 64,
    HAS_SIZE = 128,
    HAS_HEIGHT = 256,
};

enum call_role {
    ROLE_OTHER,
    ROLE_LAUNCH,
    ROLE_RECORD_EVENT,
    ROLE_VARIABLE, /* the name or host symbol is a variable's */
    /* Allocations come last. */
    ROLE_DEVICE_MEMORY,
    ROLE_MANAGED_MEMORY,
    ROLE_HOST_MEMORY,
};

struct call {
    uint16_t api;
    uint16_t has; /* enum call_has */
    uint8_t role; /* enum call_role */
    word context, stream, event, end_event, function, module, memory;
    word link;          /* a CUlinkState, or the runtime's handle for a fatbin */
    word out, out_size; /* where results go */
    int device, input_type;
    unsigned flags, option_count;
    word size, height, properties;
    word image, path, name;
    word options, option_values;
    word config;      /* of a launch */
    word host_symbol; /* a kernel or variable, by its host address */
    /* Noted before a destroying call. */
    uint64_t began;
    uint32_t context_number;
};
