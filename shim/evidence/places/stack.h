/* Reading a symbolized stack: where CUDA ends and the program begins. */
#pragma once

#include "base/value.h"
#include "record/places/sites.h"
#include "system/loader/vendors.h"
#include "system/stacks/symbolize.h"

struct stack {
    int first; /* frames before this one are CUDA's, Thrust's, or stubs that nvcc wrote */
    int count;
    struct frame frames[96];
    const char *call; /* the runtime function that the program called, if the stack shows it */
    int api;          /* of that function, or -1 */
    const char *runtime_object; /* the innermost that is not CUDA's, where a static runtime is */
    const char *
        template_entry; /* the function of Thrust, CUB or the C++ library that the program called */
    bool exiting;
};

/* Each names the frames, innermost first, and drops the C library's beneath main. */
void stack_of_locations(struct arena *arena, const struct location *locations, int count,
                        struct stack *stack);
void stack_of_site(struct arena *arena, uint32_t site, struct stack *stack);

/* Also skips the host function that nvcc generates under the kernel's own name. */
void stack_skip_kernel_stub(struct stack *stack, struct arena *arena, const char *kernel);

/* If the stack reaches the caller of the CUDA libraries, skips to the function that it called. */
void stack_skip_to_library_entry(struct stack *stack);

/* The caller of the top frame, if that would tell one of its uses from another; else NULL. */
const struct frame *stack_telling_caller(const struct stack *stack, struct arena *arena);

/* The program's innermost frame, or NULL. */
const struct frame *stack_top(const struct stack *stack);

/* Is `part` in the name of a frame's function? */
bool stack_has_function(const struct stack *stack, const char *part);
bool stack_has_library(const struct stack *stack, const char *name);

/* `name` is the start of a file's name or, after a slash, a part of a package's own paths. */
bool is_library(const char *path, const char *name);

bool is_c_library(const struct frame *frame);

/* Is it Python's own, or its way of calling C? */
bool is_interpreter(const struct frame *frame);

/* "solve()", "main" or "??" */
const char *frame_function(struct arena *arena, const struct frame *frame);
/* "solver.cu:42", or "" */
const char *frame_line(struct arena *arena, const struct frame *frame);
/* "libsolver.so", with the offset if there is no line */
const char *frame_object(struct arena *arena, const struct frame *frame);
/* The three on one line, leaving out what adds nothing. */
const char *frame_text(struct arena *arena, const struct frame *frame);
struct value *frame_value(struct arena *arena, const struct frame *frame);

/* "thrust::sort", without its templates' arguments and its versioned namespaces. */
const char *template_call_text(struct arena *arena, const char *symbol);
