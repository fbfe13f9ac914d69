// A library with a static runtime, which refuses this copy without asking the driver.
__constant__ float weights[16];

extern "C" void entry() {
    float host[32] = {};
    cudaMemcpyToSymbol(weights, host, sizeof host);
}
