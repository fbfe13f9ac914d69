/* The figures that tell one reason for PyTorch's OutOfMemoryError from another. */
#pragma once

#include "evidence/inquiry/inquiry.h"
#include "evidence/tensors/step_size.h"

struct shortage {
    struct tensor_request request; /* its size is 0 if the event is not PyTorch's refusal */
    enum tensor_role role;         /* of the tensor that was refused */
    struct size_history history;   /* of its stack */
    bool is_size_of_a_weight;
    bool is_in_foreach_step; /* of an optimizer, which copies all its state at once */

    uint64_t total, free; /* the GPU's; 0 if unknown */
    uint64_t idle_in_graphs;
    bool is_expandable;

    /* Each group is the largest of its kind, and has no bytes if there is none. */
    struct census census;
    struct tensor_group largest;
    struct tensor_group pile;        /* of tensors from many steps */
    uint64_t piled;                  /* in all such groups */
    struct tensor_group activations; /* of one step */
    struct tensor_group checkpoint;  /* from torch.load */
    struct size_history step_history;
    uint32_t layers; /* of the model; 0 if unknown */

    bool has_run_backward;
    bool pile_awaits_backward, activations_await_backward;
};

/* Takes about as long as sorting the live tensors. */
void shortage_gather(struct inquiry *inquiry, struct shortage *shortage);

/* The rest are pure. */

/* A memory fraction refused the request, and the GPU has room for it. */
bool shortage_is_fraction(const struct shortage *shortage);

/* The most that PyTorch's tensors could take. */
uint64_t shortage_capacity(const struct shortage *shortage);

/* How much more room the request needed. */
uint64_t shortage_missing(const struct shortage *shortage);

/* Weights, gradients and optimizer state, with the request if it is one of them. */
uint64_t shortage_model_bytes(const struct shortage *shortage);

/* Would weights, gradients and Adam's two moments fit, but for the step's temporary copy? */
bool shortage_is_optimizers_copy(const struct shortage *shortage);

/* Does the request replace a live tensor of its line that has grown each time, as by cat? */
bool shortage_keeps_growing(const struct shortage *shortage);

/* How many times larger this step's tensors are than any earlier step's; 0 if unknown. */
double shortage_growth(const struct shortage *shortage);

/* What this step's activations would come to after the last layer; 0 if unknown. */
uint64_t shortage_step_bytes(const struct shortage *shortage);
/* And the room that the other tensors leave for them. */
uint64_t shortage_step_room(const struct shortage *shortage);
