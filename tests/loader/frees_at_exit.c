/* An extension that frees its buffer at exit, as a static destructor does. */
#include "driver_api.h"

static CUdeviceptr buffer;

static void clean_up(void) {
    printf("freed: %d\n", (int)cuMemFree(buffer));
}

void start(void) {
    CHECK(cuInit(0));
    create_context(0);
    CHECK(cuMemAlloc(&buffer, 4096));
    atexit(clean_up);
}
