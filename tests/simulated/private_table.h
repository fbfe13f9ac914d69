/* What the stand-ins for the runtime and for CUPTI get from cuGetExportTable. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct object;

/* For a NULL id. It stands for the tables that the shim leaves alone. */
struct private_table {
    int (*load)(struct object **module, const void *image);
    void (*log)(const char *pattern, ...);
    uint32_t *flags;         /* of the calls that a profiler wants */
    unsigned profiled_calls; /* halves of calls that have been passed on for it */
};

#define CALLBACK_TABLE_ID "\xa0\x94\x79\x8c\x2e\x74\x2e\x74\x93\xf2\x08\x00\x20\x0c\x0a\x66"

struct call_record {
    uint32_t size;
    uintptr_t unknown[4];
    const int *result;
    const char *name;
    const void *parameters;
    uintptr_t more_unknown[2];
    uint32_t id, has_returned;
    uintptr_t rest[4];
};

struct callback_table {
    size_t size;
    void (*tell)(uint32_t id, const struct call_record *record);
    void (*get_flags)(const uint32_t **flags, size_t *count);
    void *others[4];
};
