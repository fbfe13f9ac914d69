/* Living handles and allocations: who owns each, and where it was made. */
#pragma once

#include "base/text.h"
#include "state/sites.h"

enum handle_kind {
    HANDLE_CONTEXT = 1,
    HANDLE_STREAM,
    HANDLE_EVENT,
    HANDLE_FUNCTION, /* a CUfunction or a CUkernel: launches take either */
    HANDLE_MODULE,   /* a CUmodule or a CUlibrary */
    /* The kinds above get a grave when they die. */
    HANDLE_LINK,
    HANDLE_GRAPH, /* an executable one */
    HANDLE_MEMORY,
    HANDLE_KIND_LIMIT,
};

enum handle_flag {
    HANDLE_OWNS_IMAGE = 1,
    HANDLE_TIMING_DISABLED = 2,
    HANDLE_HOST_MEMORY = 4,
    HANDLE_FROM_PROGRAM = 8, /* code that the program loaded, rather than a runtime */
    HANDLE_IS_KERNEL = 16,   /* a CUkernel */
    HANDLE_MANAGED_MEMORY = 32,
    HANDLE_POOL_MEMORY = 64,
    HANDLE_PHYSICAL_MEMORY = 128, /* from cuMemCreate: its value is no address */
};

struct handle {
    word value;
    uint64_t serial; /* set by handles_add */
    union {
        uint64_t size; /* of memory */
        char *name;    /* of a function; may be NULL */
    };
    struct origin created;
    uint32_t context; /* the owner's number; 0 if it has no owner or that is unknown */
    uint32_t image;
    int16_t device; /* of memory */
    uint8_t kind;
    uint8_t flags;
};

enum death_cause {
    DEATH_DESTROYED,
    DEATH_WITH_CONTEXT,
    DEATH_WITH_MODULE,
};

/* A destroying call is recorded after it returns, by when another thread may have been given the
 * same address. So it kills only what is older than `began`, read from handles_clock beforehand. */
struct death {
    enum death_cause cause;
    struct origin origin;
    uint64_t began;
};

uint64_t handles_clock(void);

/* Takes over the name, and the image if the handle owns it. */
void handles_add(struct handle handle);

/* A function's name is copied into `arena`, or left out if that is NULL. */
bool handles_find(enum handle_kind kind, word value, struct arena *arena, struct handle *handle);

void handles_kill(enum handle_kind kind, word value, const struct death *death);
void handles_kill_owned_by(uint32_t context, const struct death *death);

/* Drops the record without calling the handle dead. */
void handles_forget(enum handle_kind kind, word value, uint64_t began);

/* Visits every living handle under a lock: `visit` must only read it. */
void handles_visit(void (*visit)(const struct handle *handle, void *context), void *context);
