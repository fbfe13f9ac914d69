/* The call that an event is about: its outcome, its arguments, and the stack that made it. */
#pragma once

#include "evidence/inquiry/inquiry.h"

/* The `call`, `at` and `python` rows, which go before the evidence that the finding has so far. */
void add_call_and_stack(struct finding *finding, struct inquiry *inquiry);

/* Every argument by its name, with constants and struct fields by theirs. */
void add_arguments(struct finding *finding, struct inquiry *inquiry);
/* The same for one of the event's two calls, which may be NULL. */
void add_arguments_of(struct finding *finding, struct inquiry *inquiry, const struct call *call);

/* The CUDA libraries have codes of their own, which hide the driver's. */
void add_library_above(struct finding *finding, struct inquiry *inquiry);

/* The usual `call_text` of struct event_kind: "cudaMalloc returned 2 (out of memory)". */
const char *call_returned(struct inquiry *inquiry, const char *call, const char *code);
/* For a call that was not seen, or not made: "starting CUDA fails with 35 (...)". */
const char *call_would_fail(struct inquiry *inquiry, const char *call, const char *code);
