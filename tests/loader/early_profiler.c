/* A profiler that asks for every call before the program starts, and counts what it is told. */
#include <stdio.h>

#include "../simulated/private_table.h"

int cuptiEnableDomain(int enable, void *subscriber, int domain);
int cuGetExportTable(struct private_table **table, const void *id);

static struct private_table *table;

__attribute__((constructor)) static void subscribe(void) {
    cuGetExportTable(&table, NULL);
    cuptiEnableDomain(1, NULL, 0);
}

__attribute__((destructor)) static void print_count(void) {
    printf("profiled %u halves of calls\n", table->profiled_calls);
}
