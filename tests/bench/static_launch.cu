// static_launch NAME...: a launch through nvcc's default runtime. The bare side has the wrappers of
// these driver functions taken out, and the runtime's reports of its calls turned off.
#include <cuda.h>
#include <dlfcn.h>

#include <algorithm>

#include "bench.h"

extern "C" {
void learn_function(const char *library, const char *name);
size_t find_wrappers();
void use_wrappers(int wrapped);
}

// As in shim/intercept/routes/static_runtime.c.
static struct callback_table {
    size_t size;
    void (*tell)(uint32_t id, const void *record);
    void (*get_flags)(uint32_t **flags, size_t *count);
} * table;
static const uint8_t table_id[16] = {0xa0, 0x94, 0x79, 0x8c, 0x2e, 0x74, 0x2e, 0x74,
                                     0x93, 0xf2, 0x08, 0x00, 0x20, 0x0c, 0x0a, 0x66};

static float *values;

__global__ void touch(float *first) {
    *first = 1;
}

static double timed(int count) {
    double start = nanoseconds();
    for (int i = 0; i < count; i++)
        touch<<<1, 1>>>(values);
    double time = nanoseconds() - start;
    cudaDeviceSynchronize();
    return time / count;
}

static double batch(int side, void *is_wrapped) {
    uint32_t *flags;
    size_t count;
    table->get_flags(&flags, &count);
    std::fill_n(flags, count, side);
    use_wrappers(side && *(bool *)is_wrapped);
    timed(20);
    return timed(100);
}

static void print(const char *name, bool is_wrapped) {
    comparison result = compare(batch, &is_wrapped, 1501);
    printf("%s %f %f\n", name, result.base, result.added);
}

int main(int argc, char **argv) {
    auto *get_table =
        (decltype(cuGetExportTable) *)dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuGetExportTable");
    if (cudaMalloc(&values, 4) || get_table((const void **)&table, (const CUuuid *)table_id))
        return 1;
    for (int i = 1; i < argc; i++)
        learn_function("libcuda.so.1", argv[i]);
    if (!find_wrappers())
        return 1;
    print("launch", true);
    table->tell = [](uint32_t, const void *) {};
    print("callback", false);
    return cudaGetLastError();
}
