// The library in probing_library.cu leaves an error behind, and a valid launch seems to fail.
#include "common.h"

bool has_fast_path(bool clear_error);

__global__ void work() {
}

int main(int argc, char **argv) {
    has_fast_path(has_option(argc, argv, "--fixed"));
    work<<<1, 1>>>();
    CHECK(cudaGetLastError());
    puts("done");
}
