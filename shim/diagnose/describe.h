/* Evidence that several diagnoses show. Each describe_* adds its rows and its JSON field. */
#pragma once

#include "diagnose/facts.h"
#include "diagnose/finding.h"

/* "12.4" */
const char *cuda_version_text(struct arena *arena, int version);
/* "8.6", for an arch or a PTX version */
const char *dotted(struct arena *arena, int number);
/* "sm_90a" */
const char *target_name(struct arena *arena, const struct target *target);
/* "`fill_tile(int*)`" */
const char *quoted_symbol(struct arena *arena, const char *symbol);
/* "kernel `fill_tile(int*)`", "libsolver.so" or "the image" */
const char *image_subject(struct arena *arena, const struct facts *facts);

/* " at solve() solver.cu:42", with the thread if it is another; "" if unknown */
const char *place_text(struct arena *arena, const struct facts *facts, const struct place *place);
/* "context #1 (primary, device 0: NVIDIA TITAN V)" */
const char *context_text(struct arena *arena, const struct context_facts *context);
/* "event", "stream", ... */
const char *handle_noun(const struct handle_facts *handle);

/* "cudaFree at main app.cu:12" */
const char *call_text(struct arena *arena, const struct facts *facts, const struct place *place);
/* "4.00 KiB from cudaMalloc at main app.cu:9" */
const char *block_text(struct arena *arena, const struct facts *facts,
                       const struct pointer_facts *pointer);

/* Into an object that is open. */
void target_fields_json(struct text *json, const struct target *target);
void gpu_json(struct text *json, const char *key, const struct gpu *gpu);
/* Nothing if `version` is 0. */
void driver_json(struct text *json, const char *release, int version);
void pointer_json(struct text *json, const char *key, const struct pointer_facts *pointer);
void place_json(struct text *json, const char *key, const struct place *place);
void context_json(struct text *json, const char *key, const struct context_facts *context);

void describe_gpu(struct finding *finding, const struct facts *facts);
void describe_driver(struct finding *finding, const struct facts *facts);
/* The image, and each of its targets with the reason it does or does not fit. */
void describe_image(struct finding *finding, const struct facts *facts);
/* Where the handle was made, and in which context. `key` is also the row's label. */
void describe_handle(struct finding *finding, const struct facts *facts, const char *key,
                     const struct handle_facts *handle);
/* And where it was made current. */
void describe_current_context(struct finding *finding, const struct facts *facts,
                              const char *label);
/* Where the context was made. */
void describe_context_origin(struct finding *finding, const struct facts *facts, const char *label,
                             const struct context_facts *context);
/* Where CUDA was started, if that is not the failing call. */
void describe_start(struct finding *finding, const struct facts *facts);
void describe_other_users(struct finding *finding, const struct facts *facts);
void describe_earlier(struct finding *finding, const struct facts *facts);

/* Makes the cause depend on a place in the program. */
void cause_at_place(struct finding *finding, const struct place *place);
/* The same for the failing call. */
void cause_at_call(struct finding *finding, const struct facts *facts);

/* The name that a function has in the API that the program uses. */
const char *in_callers_api(const struct facts *facts, const char *runtime, const char *driver);
