// Two buffers that each need most of the GPU are alive at once.
#include "common.h"

static void *allocate_batch(size_t size) {
    void *batch;
    CHECK(cudaMalloc(&batch, size));
    return batch;
}

int main(int argc, char **argv) {
    size_t available;
    size_t total;
    CHECK(cudaMemGetInfo(&available, &total));
    void *first = allocate_batch(available / 4 * 3);
    if (has_option(argc, argv, "--fixed"))
        CHECK(cudaFree(first));
    allocate_batch(available / 4 * 3);
    puts("done");
}
