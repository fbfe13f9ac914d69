/* What is wrong in itself with a suspect's pointers. */
#pragma once

#include "evidence/fault/suspects.h"
#include "evidence/inquiry/inquiry.h"

/* For a pointer that is NULL or not the GPU's. `is_identified` if the report says which one. */
void fix_unusable_pointer(struct finding *finding, bool is_null, bool is_identified);

/* They get rows only if there is no address to go by. `suspect` may be NULL. */
void add_flawed_arguments(struct finding *finding, const struct inquiry *inquiry,
                          const struct touched *touched, const struct suspect *suspect);
