/* Where in the program something was done: a recorded origin, with its names looked up. */
#pragma once

#include "evidence/places/stack.h"
#include "report/finding.h"
#include "system/stacks/python.h"

struct place {
    const char *call; /* NULL if it was not seen */
    int api;          /* of that call, or -1 */
    bool has_frame;
    struct frame frame;
    struct frame caller; /* see stack_telling_caller; it has no symbol if there is none */
    int thread;
    struct python_frame python; /* the line that its user knows; `file` is NULL if there is none */
};

/* Slow: it reads symbols from files. */
struct place place_of(struct arena *arena, struct origin origin);

/* " at solve() solver.cu:42", with the thread if it is not the finding's; "" if unknown */
const char *at_text(const struct finding *finding, struct place place);
/* "cudaFree at main app.cu:12" */
const char *call_at_text(const struct finding *finding, struct place place);

/* The same with its caller, for a place where memory was allocated. */
const char *allocation_text(const struct finding *finding, struct place place);

/* NULL if it was not seen. */
struct value *place_value(struct arena *arena, struct place place);

/* Make the cause depend on a place in the program. */
void cause_at_place(struct finding *finding, struct place place);
void cause_at_frame(struct finding *finding, const struct frame *frame);
