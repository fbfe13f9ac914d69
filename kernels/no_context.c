/* A worker thread allocates, but only the main thread has a current context. */
#include <pthread.h>

#include "driver_api.h"

static void *work(void *context) {
    CUdeviceptr buffer;
    if (context)
        CHECK(cuCtxSetCurrent((CUcontext)context));
    CHECK(cuMemAlloc(&buffer, 1024));
    return NULL;
}

int main(int argc, char **argv) {
    pthread_t worker;
    CHECK(cuInit(0));
    CUcontext context = create_context(0);
    pthread_create(&worker, NULL, work, has_option(argc, argv, "--fixed") ? context : NULL);
    pthread_join(worker, NULL);
    puts("done");
}
