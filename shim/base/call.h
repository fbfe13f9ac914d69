/* One call's arguments, by meaning. hook/calls.txt and the CUDA headers say which argument fills
 * which field; the rest stay zero. Pointers are the program's and may be invalid. A field that a
 * diagnosis reads also belongs in hash_call, in hook/investigate.c. */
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
    HAS_DEVICE = 512,
    HAS_MEMORY = 1024,
    HAS_SOURCE = 2048,
};

enum call_role {
    ROLE_OTHER,
    ROLE_LAUNCH,
    ROLE_GRAPH_LAUNCH,
    ROLE_SET_ATTRIBUTE, /* of a kernel */
    ROLE_RECORD_EVENT,
    ROLE_NEW_CONTEXT,
    ROLE_ENABLE_PEER,
    ROLE_COPY, /* to `memory`, from `source` if it has one */
    ROLE_FREE,
    ROLE_SHARE,
    ROLE_VARIABLE, /* the name or host symbol is a variable's */
    ROLE_DEVICE_MEMORY,
    ROLE_MANAGED_MEMORY,
    ROLE_HOST_MEMORY,
};

/* Stream arguments up to this one are default streams: 0 and 1 the legacy one. Wrappers give this
 * value for the 0 of a per-thread call. */
#define PER_THREAD_STREAM 2

struct dim {
    unsigned x, y, z;
};

/* The start of a CUmemAllocationProp. The location types above a device are the host's. */
struct allocation_properties {
    int type, handle_types, location_type, location_id;
};
#define LOCATION_DEVICE 1

struct call {
    uint16_t api;
    uint16_t has; /* enum call_has */
    uint8_t role; /* enum call_role */
    word context, stream, event, end_event, function, module, graph;
    word memory, source;
    word link;          /* a CUlinkState, or the runtime's handle for a fatbin */
    word out, out_size; /* where results go */
    int device, input_type, version, attribute, value;
    unsigned flags, option_count;
    word size, height, properties;
    word image, path, name;
    word options, option_values;
    struct dim grid, block;
    unsigned shared;
    word parameters;  /* a kernel's */
    word config;      /* of a launch, instead of its grid, block and shared memory */
    word host_symbol; /* a kernel or variable, by its host address */
    /* Noted before a call that destroys or waits. */
    uint64_t began;
    uint32_t context_number;
};

static inline bool is_allocation(const struct call *call) {
    return call->role == ROLE_DEVICE_MEMORY || call->role == ROLE_MANAGED_MEMORY ||
           call->role == ROLE_HOST_MEMORY;
}
