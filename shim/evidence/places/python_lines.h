/* Python stacks for a reader: which frames matter, and the text of their lines. */
#pragma once

#include "report/finding.h"
#include "system/stacks/python.h"

/* The calling thread's stack, read again. */
void python_stack_here(struct arena *arena, struct python_stack *stack);

/* The innermost line that the user wrote, else the innermost that is not plumbing. NULL if the
 * stack is empty. */
const struct python_frame *python_users_frame(const struct python_stack *stack);

/* The innermost line outside PyTorch and the plumbing: the user's, or that of a model's package. */
const struct python_frame *python_maker_frame(const struct python_stack *stack);

bool python_is_same_line(const struct python_frame *one, const struct python_frame *other);

/* "train.py:9", or "torch/nn/functional.py:2567" in a package */
const char *python_line_text(struct arena *arena, const struct python_frame *frame);

/* The same, and then the line's source where that can be read. */
const char *python_line_and_source(struct arena *arena, const struct python_frame *frame);

struct value *python_frame_value(struct arena *arena, const struct python_frame *frame);
struct value *python_stack_value(struct arena *arena, const struct python_stack *stack);

/* The text of a line of any source file, or NULL. None is given from a file that has changed since
 * `seen`, in seconds since the epoch; 0 takes the file as it is. */
const char *source_line(struct arena *arena, const char *file, int line, int64_t seen);

/* The same for a file that this process has run. */
const char *python_source(struct arena *arena, const char *file, int line);

/* Rows for the chain from the operation up to the user's lines, with their source text. */
void show_python_chain(struct finding *finding, const char *label,
                       const struct python_stack *stack);
