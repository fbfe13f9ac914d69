/* Call sites: each distinct stack, with its Python stack if it has one, is stored once, so that a
 * record needs only its number. Site 0 is unknown, and so is one that has not been seen for so long
 * that newer ones have taken its place. */
#pragma once

#include "record/places/objects.h"
#include "system/stacks/known_stacks.h"

/* The most frames that a site has, and as many as most need. Thrust and cuBLAS put 20 frames or
 * more between the user's line and the driver. */
#define SITE_DEPTH 36
#define USUAL_SITE_DEPTH 18

/* Who did something, and where. All zero means that it was not seen. */
struct origin {
    uint32_t site;
    uint16_t api; /* the outermost wrapped call */
    int32_t thread;
};

/* A stack that has been seen before takes no lock. */
uint32_t sites_intern(const uintptr_t *addresses, int count);
uint32_t sites_of_known(const struct known_stack *stack);

/* The site of a native stack, which is one of the above, beneath a place in Python. */
uint32_t sites_with_python(uint32_t native, uint32_t python_place);

/* Innermost first. Returns how many. */
int sites_get(uint32_t site, const struct location **locations);
uint32_t sites_python_place(uint32_t site);

/* The object of the innermost frame outside CUDA, or NULL; that object's path; and whether the
 * object is a vendor's library. */
const struct object *site_calling_object(uint32_t site);
const char *site_caller(uint32_t site);
bool site_is_vendors(uint32_t site);
