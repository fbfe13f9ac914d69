/* A stream is created with flags that do not exist. gpushim has no diagnosis for that. */
#include "driver_api.h"

int main(int argc, char **argv) {
    CUstream stream;
    CHECK(cuInit(0));
    create_context(0);
    CHECK(cuStreamCreate(&stream, has_option(argc, argv, "--fixed") ? CU_STREAM_DEFAULT : 0xff00));
    puts("done");
}
