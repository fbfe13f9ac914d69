// The library that stale_error.cu calls. It asks whether an optional kernel suits this GPU.
#include "common.h"

__global__ void fast_path() {
}

bool has_fast_path(bool clear_error) {
    cudaFuncAttributes attributes;
    if (cudaFuncGetAttributes(&attributes, (const void *)fast_path) == cudaSuccess)
        return true;
    if (clear_error)
        cudaGetLastError();
    return false;
}
