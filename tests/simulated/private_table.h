/* What the stand-ins for the runtime and for CUPTI get from cuGetExportTable. */
#pragma once

#include <stdint.h>

struct object;

/* CUpti_CallbackData */
struct traced_call {
    int is_exit;
    const char *name;
    const void *parameters;
    const int *result;
    const char *symbol;
    void *context;
    uint32_t context_id;
    uint64_t *kept;
};

struct private_table {
    int (*load)(struct object **module, const void *image);
    void (*log)(const char *pattern, ...);
    void (*tracer)(const struct traced_call *call);
};
