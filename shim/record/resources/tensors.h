/* PyTorch's tensors: those that are live, and the most recently freed ones.
 *
 * A tensor here is one allocation from PyTorch's cache, which its views share. Its size is rounded
 * up as PyTorch rounds it. Time is a clock that each allocation and free advances, and each launch
 * notes, so that a fault is judged by the tensors as they were at the launch. */
#pragma once

#include "base/relaxed.h"

#include "base/base.h"

#define TENSOR_UNIT 512
#define TENSOR_IS_LIVE UINT64_MAX

enum tensor_flag {
    TENSOR_WITH_GRAD = 1, /* autograd was enabled */
    TENSOR_BY_BACKWARD = 2,
    TENSOR_IN_CAPTURE = 4, /* so it is in a graph's private pool */
    TENSOR_FREED_BY_BACKWARD = 8,
};

struct tensor {
    word address; /* 0 for none */
    uint64_t made_at;
    uint32_t units;
    uint32_t place; /* in Python */
    uint32_t step;  /* see record/work/steps.h */
    int8_t device;
    uint8_t flags;
};

struct tensor_life {
    struct tensor tensor;
    uint64_t freed_at;
    uint32_t freed_place; /* only if a graph may hold its address */
};

/* One that PyTorch had no room for. The totals are its own. */
struct tensor_request {
    struct tensor wanted;
    uint64_t size, in_use, reserved;
    int failed_call; /* the driver's function; -1 if the driver was not asked */
};

static inline uint64_t tensor_size(const struct tensor *tensor) {
    return (uint64_t)tensor->units * TENSOR_UNIT;
}

static inline word tensor_end(const struct tensor *tensor) {
    return tensor->address + tensor_size(tensor);
}

/* Does PyTorch's allocator report its tensors? */
extern atomic_bool tensors_are_watched HIDDEN;
extern _Atomic uint64_t tensors_clock HIDDEN;

/* Fetches this address's slot into the CPU's cache, ahead of tensors_add or tensors_free. */
void tensors_expect(word address);

/* These two need no guard, since they allocate nothing and keep errno. Each returns false, doing
 * nothing, if it must be called again inside the guard with `is_guarded`: the first in order to
 * grow the table, and the second to be given the place. */
bool tensors_add(struct tensor tensor, bool is_guarded);
bool tensors_free(word address, uint8_t flags, uint32_t place, bool is_guarded);

/* A graph has been instantiated, and may hold the address of any live tensor. Returns the time. */
uint64_t tensors_note_graph(void);

/* Of the live tensor that starts at `address`; or 0. */
uint32_t tensors_units_at(word address);

/* All that are known, in no order, to be freed by the caller. NULL if there are none. */
struct tensor_life *tensors_copy(size_t *count);
