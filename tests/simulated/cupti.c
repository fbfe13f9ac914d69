/* A stand-in for libcupti.so.13. SIM_CUPTI is the code with which it refuses the counters. */
#include <stdlib.h>

#include "private_table.h"

int cuGetExportTable(struct private_table **table, const void *id);

static void (*subscriber)(void *, int, unsigned, const struct traced_call *);

/* Not a tail call: the real one has frames on the stack. */
static void trace(const struct traced_call *call) {
    if (subscriber)
        subscriber(NULL, 2, 0, call);
    __asm__ volatile("");
}

int cuptiSubscribe(void **handle, __typeof__(subscriber) callback, void *data) {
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
    table->tracer = trace;
    return 0;
}

int cuptiProfilerInitialize(void *parameters) {
    return 0;
}

int cuptiProfilerGetCounterAvailability(void *parameters) {
    const char *code = getenv("SIM_CUPTI");
    return code ? (int)strtol(code, NULL, 10) : 0;
}
