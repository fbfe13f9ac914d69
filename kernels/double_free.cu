// A buffer is freed by a helper, and then again by its owner.
#include "common.h"

static void consume(float *buffer) {
    CHECK(cudaFree(buffer));
}

int main(int argc, char **argv) {
    float *buffer;
    CHECK(cudaMalloc(&buffer, 1024 * sizeof *buffer));
    consume(buffer);
    if (!has_option(argc, argv, "--fixed"))
        CHECK(cudaFree(buffer));
    puts("done");
}
