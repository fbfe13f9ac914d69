/* A plug-in that is linked to the driver and fails one call: in `run`, or as it is loaded. */
#include <cuda.h>

int run(void) {
    CUdeviceptr address;
    return cuMemAlloc(&address, 8);
}

#ifdef IN_CONSTRUCTOR
__attribute__((constructor)) static void start(void) {
    run();
}
#endif
