/* The everyday C++ mistakes behind a fault, told apart by the kernel's parameter types, the values
 * that it was given and its code. */
#pragma once

#include "evidence/fault/suspects.h"
#include "report/finding.h"

enum kernel_mistake {
    KERNEL_MISTAKE_NONE,
    GIVEN_HOST_FUNCTION,
    GIVEN_DEVICE_VARIABLE,
    GIVEN_REFERENCE,
    GIVEN_CAPTURED_THIS,
    GIVEN_HOST_VIRTUAL_TABLE,
    GIVEN_STRUCT_BY_VALUE,  /* that holds a host pointer */
    GIVEN_STRUCT_IN_MEMORY, /* the same, copied to the GPU */
    DEVICE_HEAP_EXHAUSTED,
};

struct found_mistake {
    enum kernel_mistake kind;
    int argument;        /* from 1 */
    const char *subject; /* the type or the symbol, for a reader */
};

/* Pure. What a host address in an argument of this type stands for. */
enum kernel_mistake mistake_of_type(const char *type);

/* `suspect` may be NULL. */
struct found_mistake find_kernel_mistake(struct arena *arena, const struct touched *touched,
                                         const struct suspect *suspect, int arch);

/* For the headline, after the kernel's name. */
const char *kernel_mistake_text(struct arena *arena, struct found_mistake mistake);
void fix_kernel_mistake(struct finding *finding, struct found_mistake mistake);

/* For a fault at `offset` in the shared memory's window. False unless it was launched with too
 * little. */
bool explain_shared_size(struct finding *finding, const struct suspect *suspect, int arch,
                         word offset);
