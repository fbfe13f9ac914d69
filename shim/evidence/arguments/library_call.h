/* A failed call to cuBLAS, cuDNN or another CUDA library: its arguments, its descriptors and the
 * library's own message. */
#pragma once

#include "evidence/arguments/requirements.h"

/* An argument of the event's call by its name in the header, widened; or `otherwise`. */
int64_t library_argument(const struct inquiry *inquiry, const char *name, int64_t otherwise);

/* Another function of the library that was called; or NULL. */
void *library_function(const struct inquiry *inquiry, const char *name);

/* The `arguments`, `descriptors` and `reason` rows. */
void add_library_call(struct finding *finding, struct inquiry *inquiry);

/* describe_broken_rules, with those rows. */
void describe_library_rules(struct finding *finding, struct inquiry *inquiry,
                            const struct broken_rules *broken);
