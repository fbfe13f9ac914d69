// A size of 3 GiB is kept in an int, where it turns negative.
#include "common.h"

int main(int argc, char **argv) {
    size_t rows = 49152;
    size_t columns = 16384;
    size_t size = rows * columns * sizeof(float);
    int truncated = (int)size;
    float *matrix;
    CHECK(cudaMalloc(&matrix, has_option(argc, argv, "--fixed") ? size : truncated));
    puts("done");
}
