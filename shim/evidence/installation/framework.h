/* An installed Python framework, and what its wheel asks for. */
#pragma once

#include "base/text.h"

struct framework_home {
    const char *name; /* "PyTorch", "JAX" or "CuPy"; NULL for none of these */
    const char *site; /* the directory that it is installed in */
    int jax_cuda;     /* the 13 of JAX's plug-in for CUDA 13 */
};

/* The one that `path` belongs to. `path` may be NULL. */
struct framework_home framework_holding(struct arena *arena, const char *path);

/* What pip must be given to install the framework's own CUDA libraries; or NULL. */
const char *framework_requirement(struct arena *arena, struct framework_home home);

/* The oldest cuDNN that JAX takes, such as "9.12"; or NULL. */
const char *oldest_cudnn_for_jax(struct arena *arena, struct framework_home home);
