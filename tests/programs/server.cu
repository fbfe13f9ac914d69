// Waits for a line in the FIFO `request`, faults on it, catches that, and keeps waiting.
#include <sys/stat.h>

#include "common.h"

static float *weights;

__global__ void store_logits(float *to) {
    to[threadIdx.x] = 1; // NOLINT(clang-analyzer-core.NullDereference): the bad request
}

static void load_weights() {
    CHECK(cudaMalloc(&weights, 4 << 20));
}

static void await_request() {
    FILE *requests = fopen("request", "r");
    while (fgetc(requests) != EOF)
        continue;
    fclose(requests);
}

int main() {
    CHECK(mkfifo("request", 0600));
    load_weights();
    for (float *input = weights;; input = nullptr) {
        store_logits<<<1, 32>>>(input);
        if (cudaDeviceSynchronize())
            fputs("request failed\n", stderr);
        await_request();
    }
}
