// Asks about an optional kernel as NCCL does when it starts, and continues without it.
__global__ void ncclSymkDevKernel_AllGather() {
}

void start_nccl() {
    cudaFuncAttributes attributes;
    if (cudaFuncGetAttributes(&attributes, (const void *)ncclSymkDevKernel_AllGather))
        cudaGetLastError();
}
