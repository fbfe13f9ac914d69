/* How much memory a call asked for, how much there is, and who holds it. */
#pragma once

#include "evidence/inquiry/inquiry.h"
#include "evidence/places/place.h"
#include "evidence/tensors/census.h"
#include "system/driver/nvml.h"

/* Allocations are rounded up to 2 MiB, and the last few are never given out. */
#define ALLOCATION_SLACK (64 * MIB)

enum memory_kind {
    MEMORY_OF_DEVICE,
    MEMORY_OF_HOST,
    MEMORY_MANAGED,
};

struct memory_request {
    enum memory_kind kind;
    bool is_allocation; /* rather than a call that needs memory for itself */
    bool has_size;
    uint64_t width, rows; /* of a pitched allocation; else `rows` is 0 */
    uint64_t bytes;
    uint64_t earlier_pieces; /* bytes that the same request has been given already */
};

/* Cheap. */
struct memory_request memory_request(const struct call *call);

/* False if the driver cannot tell: it answers only for the current context's GPU. */
bool device_memory_free(const struct inquiry *inquiry, uint64_t *free_bytes, uint64_t *total_bytes);

struct holder {
    struct place place;
    uint64_t bytes, blocks;
};

/* What one framework's cache has taken from the driver. */
struct cache_share {
    const char *owner; /* "PyTorch" */
    uint64_t bytes;
};

struct memory_state {
    bool is_known;
    uint64_t free, total;         /* on the device */
    uint64_t held, blocks;        /* of the kind asked for, by this process */
    struct cache_share caches[3]; /* of that; an unused one has no owner */
    uint64_t uncached;            /* the rest of it */
    uint64_t idle_in_pools;       /* freed, and kept by stream-ordered pools or for graphs */
    uint64_t others;              /* by other processes, if NVML tells */
    int device;
    int holder_count;
    struct holder holders[3]; /* the largest */
    struct holder largest_uncached;
    struct gpu_usage usage;
};

/* Slow: it names the holders, and asks NVML. */
void memory_state(const struct inquiry *inquiry, struct memory_state *state);

/* Only what the records say: `held`, the caches and the holders. NO_DEVICE is for pinned memory. */
void memory_find_holders(struct arena *arena, int device, struct memory_state *state);

/* A cache's call says nothing, so for one of those it gives the Python line alone. */
const char *holder_text(struct finding *finding, const struct place *place, bool is_cached);

/* NULL if there is none. `except` names an owner to leave out, or is NULL. */
const struct cache_share *largest_cache(const struct memory_state *state, const char *except);

/* What was asked for, and what is free. Gives the value of "memory". */
struct value *add_memory(struct finding *finding, const struct inquiry *inquiry,
                         const struct memory_state *state);
/* This process's largest holders, and the other processes. */
void add_holders(struct finding *finding, const struct memory_state *state);
/* The same, with PyTorch's tensors in place of the lines at which its cache grew. */
void add_holders_of_tensors(struct finding *finding, const struct memory_state *state,
                            const struct census *census);
void add_other_processes(struct finding *finding, const struct gpu_usage *usage);

/* `kind` is what there is too little of, such as "device" or "address-space". */
void set_shortage(struct finding *finding, const char *kind);
