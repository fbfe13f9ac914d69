/* The `if rank == 0:` that a Python line is under, by the indentation of its source. */
#pragma once

#include "base/bytes.h"
#include "system/stacks/python.h"

/* Pure. The number of the innermost `if` or `elif` about the rank whose branch holds this line, or
 * whose `else` does; 0 if there is none in its function. */
int rank_branch_above(struct bytes source, int line);

/* "train.py:41, under `if rank == 0`", for the innermost of the user's frames that is in such a
 * branch; or NULL. */
const char *rank_branch_text(struct arena *arena, const struct python_stack *stack);
