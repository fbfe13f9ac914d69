/* The CUDA libraries that each framework loads as it is imported, in its own order. Its loader is
 * read as text, since the order changes from release to release. */
#pragma once

#include "cli/doctor/python_paths.h"
#include "system/loader/dependencies.h"

struct import {
    const struct python_paths *paths;
    const char *gpu_part; /* the file that a build for CUDA has */
    int major;            /* of that CUDA, or 0 */
    struct dependencies *loaded;
};

/* Each adds to `loaded`. A library that the framework needs and would not find has no path. */
void import_pytorch(const struct import *import);
void import_jax(const struct import *import);
void import_cupy(const struct import *import);

/* Does nothing if `path` is NULL, or a library of that name is loaded: lookups find the first. */
void load_once(struct dependencies *loaded, const char *path, const char *found_by);
