// An event is used after cudaDeviceReset has destroyed it. A real driver may crash on it.
#include "common.h"

static void clean_up() {
    CHECK(cudaDeviceReset());
}

int main(int argc, char **argv) {
    cudaEvent_t event;
    CHECK(cudaEventCreate(&event));
    clean_up();
    if (has_option(argc, argv, "--fixed"))
        CHECK(cudaEventCreate(&event));
    CHECK(cudaEventRecord(event));
    puts("done");
}
