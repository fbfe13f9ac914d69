/* The address of a fault, in words. `fit` is the best that any suspect's pointer has. */
#pragma once

#include "evidence/fault/address.h"
#include "report/finding.h"

/* "wrote to memory that had been freed", for an address that is known. `tensor` is what
 * to call the fit's, if it has one. */
const char *touch_text(struct arena *arena, const struct touched *touched, struct pointer_fit fit,
                       const char *tensor);

/* `is_explained` leaves out the rows about the block, when other rows describe the tensor in it. */
void add_touched(struct finding *finding, const struct touched *touched, struct pointer_fit fit,
                 bool is_explained);
