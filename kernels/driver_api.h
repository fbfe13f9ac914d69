/* For the programs that use the driver API. */
#pragma once

#include <cuda.h>

#include "common.h"

/* The new context is also made current. */
static inline CUcontext create_context(CUdevice device) {
    CUcontext context;
#if CUDA_VERSION >= 13000
    CHECK(cuCtxCreate(&context, NULL, 0, device));
#else
    CHECK(cuCtxCreate(&context, 0, device));
#endif
    return context;
}

/* The caller frees it. A NUL follows the contents. */
static inline char *read_file(const char *path, size_t *size) {
    FILE *file = fopen(path, "rb");
    if (!file || fseek(file, 0, SEEK_END)) {
        perror(path);
        exit(2);
    }
    *size = (size_t)ftell(file);
    char *data = (char *)calloc(1, *size + 1);
    if (!data || fseek(file, 0, SEEK_SET) || fread(data, 1, *size, file) != *size)
        exit(2);
    fclose(file);
    return data;
}
