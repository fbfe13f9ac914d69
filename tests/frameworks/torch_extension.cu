// Takes an address rather than a tensor, which would bring in a minute's worth of headers.
#include <torch/library.h>

__global__ void square_kernel(float *values) {
    values[threadIdx.x] *= values[threadIdx.x];
}

static void square(int64_t address) {
    square_kernel<<<1, 32>>>(reinterpret_cast<float *>(address));
}

TORCH_LIBRARY(fast_ops, library) {
    library.def("square", &square);
}
