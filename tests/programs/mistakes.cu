// C++ mistakes that only a real GPU shows. With --fixed, each takes its report's advice.
#include <vector>

#include "scenarios.h"

struct mesh {
    int count;
    float *points;
};

struct shape {
    __host__ __device__ virtual float area() const {
        return 1;
    }
};

__device__ float table[256];
__constant__ float weights[16];

__host__ __device__ float square(float value) {
    return value * value;
}
__device__ float (*square_on_device)(float) = square;

__global__ void smooth(mesh *whole) {
    whole->points[threadIdx.x] += weights[0];
}

__global__ void smooth_copy(mesh whole) {
    whole.points[threadIdx.x] += 1;
}

template <typename T> __global__ void fill(float *values, T count) {
    values[threadIdx.x] = (float)count;
}

template <typename F> __global__ void for_each(F work) {
    work(threadIdx.x);
}

__global__ void construct(shape *place) {
    new (place) shape;
}

__global__ void measure(shape *one, float *area) {
    *area = one->area();
}

__global__ void apply(float (*function)(float), float *values) {
    *values = function(*values);
}

__global__ void take_scratch(float **blocks) {
    auto *block = (float *)malloc(65536);
    *block = 1;
    blocks[threadIdx.x] = block;
}

__global__ void reverse(float *values) {
    extern __shared__ float shared[];
    shared[threadIdx.x] = values[threadIdx.x];
    __syncthreads();
    values[threadIdx.x] = shared[blockDim.x - 1 - threadIdx.x];
}

template <typename T = float> static T *allocate() {
    T *block;
    CHECK(cudaMalloc(&block, 65536));
    return block;
}

template <typename T> static T *copied(const T &value) {
    T *copy = allocate<T>();
    CHECK(cudaMemcpy(copy, (const void *)&value, sizeof value, cudaMemcpyHostToDevice));
    return copy;
}

static void pointer_in_copied_struct() {
    std::vector<float> points(32);
    smooth<<<1, 32>>>(copied(mesh{32, fixed() ? allocate() : points.data()}));
    CHECK(cudaDeviceSynchronize());
}

static void pointer_in_argument() {
    std::vector<float> points(32);
    smooth_copy<<<1, 32>>>(mesh{32, fixed() ? allocate() : points.data()});
    CHECK(cudaDeviceSynchronize());
}

static void reference_parameter() {
    int count = 32;
    if (fixed())
        fill<int><<<1, 32>>>(allocate(), count);
    else
        fill<const int &><<<1, 32>>>(allocate(), count);
    CHECK(cudaDeviceSynchronize());
}

class solver {
  public:
    void step() {
        if (fixed())
            for_each<<<1, 32>>>([*this] __device__(unsigned i) { values[i] = 1; });
        else
            for_each<<<1, 32>>>([this] __device__(unsigned i) { values[i] = 1; });
    }

  private:
    float *values = allocate();
};

static void captured_this() {
    solver().step();
    CHECK(cudaDeviceSynchronize());
}

static void copied_virtual_table() {
    shape *one = copied(shape());
    if (fixed())
        construct<<<1, 1>>>(one);
    measure<<<1, 1>>>(one, allocate());
    CHECK(cudaDeviceSynchronize());
}

static void host_function() {
    float (*function)(float) = square;
    if (fixed())
        CHECK(cudaMemcpyFromSymbol(&function, square_on_device, sizeof function));
    apply<<<1, 1>>>(function, allocate());
    CHECK(cudaDeviceSynchronize());
}

static void device_variable() {
    void *address = table;
    if (fixed())
        CHECK(cudaGetSymbolAddress(&address, table));
    fill<<<1, 32>>>((float *)address, 1);
    CHECK(cudaDeviceSynchronize());
}

static void full_heap() {
    if (fixed())
        CHECK(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 128 << 20));
    take_scratch<<<1, 512>>>(allocate<float *>());
    CHECK(cudaDeviceSynchronize());
}

static void shared_without_sizeof() {
    reverse<<<1, 1024, 1024 * (fixed() ? sizeof(float) : 1)>>>(allocate());
    CHECK(cudaDeviceSynchronize());
}

static void long_symbol_copy() {
    float host[32] = {};
    CHECK(cudaMemcpyToSymbol(weights, host, fixed() ? sizeof weights : sizeof host));
}

// NOLINTBEGIN(misc-non-private-member-variables-in-classes)
struct owner {
    float *values = allocate();
    ~owner() {
        cudaFree(values);
    }
};
// NOLINTEND(misc-non-private-member-variables-in-classes)

__global__ void touch(owner buffer) { // NOLINT(performance-unnecessary-value-param): the mistake
    *buffer.values = 1;
}

static void owner_by_value() {
    owner buffer;
    if (fixed())
        fill<<<1, 32>>>(buffer.values, 1);
    else
        touch<<<1, 1>>>(buffer);
}

static void template_of_one_pass() {
#ifndef __CUDA_ARCH__
    if (!fixed())
        fill<<<1, 32>>>(allocate(), 'a');
#endif
    fill<<<1, 32>>>(allocate(), 1);
    CHECK(cudaDeviceSynchronize());
}

__global__ void gather(float *values, int count) {
    float local[16];
    for (int i = 0; i < count; i++)
        local[i] = values[i];
    values[0] = local[(int)values[1] & 15];
}

static void local_overrun() {
    gather<<<1, 1>>>(allocate(), fixed() ? 16 : 5000);
    CHECK(cudaDeviceSynchronize());
}

static void garbage_stream() {
    auto *stream = (cudaStream_t)0x5a5a5a5a5a5a5a5a;
    if (fixed())
        CHECK(cudaStreamCreate(&stream));
    fill<<<1, 32, 0, stream>>>(allocate(), 1);
}

int main(int argc, char **argv) {
    static const scenario scenarios[] = {SCENARIO(pointer_in_copied_struct),
                                         SCENARIO(pointer_in_argument),
                                         SCENARIO(reference_parameter),
                                         SCENARIO(captured_this),
                                         SCENARIO(copied_virtual_table),
                                         SCENARIO(host_function),
                                         SCENARIO(device_variable),
                                         SCENARIO(full_heap),
                                         SCENARIO(shared_without_sizeof),
                                         SCENARIO(long_symbol_copy),
                                         SCENARIO(owner_by_value),
                                         SCENARIO(template_of_one_pass),
                                         SCENARIO(local_overrun),
                                         SCENARIO(garbage_stream)};
    RUN_SCENARIO(scenarios, argc, argv);
}
