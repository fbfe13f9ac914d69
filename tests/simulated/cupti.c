/* A stand-in for libcupti.so.13. SIM_CUPTI is the code with which it refuses the counters. */
#include <stdlib.h>

#include "private_table.h"

int cuGetExportTable(struct private_table **table, const void *id);

static void *subscriber;

int cuptiSubscribe(void **handle, void *callback, void *data) {
    if (subscriber)
        return 39;
    *handle = &subscriber;
    subscriber = callback;
    return 0;
}

int cuptiUnsubscribe(void *handle) {
    subscriber = NULL;
    return 0;
}

int cuptiEnableDomain(int enable, void *handle, int domain) {
    struct private_table *table;
    cuGetExportTable(&table, NULL);
    for (int id = 0; id < 1024; id++)
        table->flags[id] = (uint32_t)enable;
    return 0;
}

int cuptiProfilerInitialize(void *parameters) {
    return 0;
}

int cuptiProfilerGetCounterAvailability(void *parameters) {
    const char *code = getenv("SIM_CUPTI");
    return code ? (int)strtol(code, NULL, 10) : 0;
}
