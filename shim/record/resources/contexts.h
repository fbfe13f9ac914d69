/* Contexts, live and recently dead. A context is known by its number, since the driver reuses
 * handles; 0 is "unknown or none". */
#pragma once

#include "record/places/sites.h"

enum context_kind {
    CONTEXT_UNOBSERVED, /* it was made by a route that gpushim does not see */
    CONTEXT_PRIMARY,
    CONTEXT_CREATED,
    CONTEXT_GREEN,
};

struct context {
    uint32_t number;
    word handle;
    int device;
    enum context_kind kind;
    uint32_t generation; /* a primary context starts a new one after each reset */
    bool dead;
    struct origin created, destroyed;
};

/* Returns its number, or 0 if there is no room. A live primary context keeps its record. */
uint32_t contexts_add(word handle, int device, enum context_kind kind, struct origin created);
void contexts_mark_dead(uint32_t number, struct origin destroyed);

uint32_t contexts_living_number(word handle);
uint32_t contexts_living_primary(int device);

/* Changes whenever a context on the device is destroyed. */
unsigned contexts_destructions(int device);

/* -1 if it is not known. */
int contexts_device(uint32_t number);

bool contexts_find(uint32_t number, struct context *context);
/* The latest context to have this handle, live or dead. */
bool contexts_find_latest(word handle, struct context *context);
/* Returns how many. */
int contexts_list_living(struct context *contexts, int capacity);

void contexts_add_peer(int device, int peer);
/* Has `device` been given access to `peer`'s memory? */
bool contexts_are_peers(int device, int peer);
