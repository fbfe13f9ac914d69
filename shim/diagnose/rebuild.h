/* Fixes that the image diagnoses share, spelled for whoever owns the code. */
#pragma once

#include "diagnose/describe.h"

/* The Python package that `path` is installed in, or NULL. */
const char *python_package(struct arena *arena, const char *path);

/* What to call the thing to rebuild: a file name, or "the image". */
const char *rebuild_subject(const struct facts *facts);

/* Add machine code for this GPU, keeping the targets that are there. */
void fix_by_adding_arch(struct finding *finding, const struct facts *facts);

/* Build with a toolkit no newer than `newest`, if one can target this GPU. */
void fix_by_older_toolkit(struct finding *finding, const struct facts *facts, int newest);

/* Get a driver for CUDA `needed`: first without root, then with. */
void fix_by_newer_driver(struct finding *finding, const struct facts *facts, int needed);

/* If another visible GPU would run the image, say so and how to choose it. */
void fix_by_other_gpu(struct finding *finding, const struct facts *facts);

/* One library's kernels that lack the same thing on the same kind of GPU are one cause. */
void cause_of_image(struct finding *finding, const struct facts *facts);
