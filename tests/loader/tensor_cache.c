/* Stands for PyTorch's allocator, as libc10_cuda.so. With CORE, it is the libc10.so that the
 * allocator reports each tensor. Tensors under 1 MiB share segments; the others have their own. */
#include <stdbool.h>
#include <stdint.h>

#include "driver_api.h"

struct device {
    int8_t type, index;
};

void report_usage(
    void *address, int64_t size, size_t in_use, size_t reserved,
    struct device device) __asm__("_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE");
void report_shortage(int64_t size, size_t in_use, size_t reserved, struct device device) __asm__(
    "_ZN3c1027reportOutOfMemoryToProfilerElmmNS_6DeviceE");
bool grad_is_enabled(void) __asm__("_ZN3c108GradMode10is_enabledEv");

#ifdef CORE
bool has_grad = true;

void report_usage(void *address, int64_t size, size_t in_use, size_t reserved,
                  struct device device) {
}

void report_shortage(int64_t size, size_t in_use, size_t reserved, struct device device) {
}

bool grad_is_enabled(void) {
    return has_grad;
}
#else
enum {
    SMALL = 1 << 20,
    SEGMENT = 2 << 20,
};

size_t limit = SIZE_MAX;
static const struct device gpu = {1, 0};
static size_t in_use, reserved;

static CUdeviceptr new_segment(size_t size) {
    CUdeviceptr segment = 0;
    for (int attempt = 0; attempt < 2 && !segment && reserved + size <= limit; attempt++)
        segment = cuMemAlloc(&segment, size) ? 0 : segment;
    reserved += segment ? size : 0;
    return segment;
}

CUdeviceptr new_tensor(size_t size) {
    static CUdeviceptr next;
    static CUdeviceptr end;
    if (size < SMALL && next + size > end)
        end = (next = new_segment(SEGMENT)) + SEGMENT;
    CUdeviceptr tensor = size < SMALL ? next : new_segment(size);
    if (!tensor) {
        report_shortage((int64_t)size, in_use, reserved, gpu);
        return 0;
    }
    next += size < SMALL ? size : 0;
    in_use += size;
    report_usage((void *)tensor, (int64_t)size, in_use, reserved, gpu);
    return tensor;
}

void delete_tensor(CUdeviceptr tensor, size_t size) {
    in_use -= size;
    report_usage((void *)tensor, -(int64_t)size, in_use, reserved, gpu);
    if (size >= SMALL && !cuMemFree(tensor))
        reserved -= size;
}

/* For the benchmark, which times the reports alone. */
void report(void *address, int64_t size) {
    report_usage(address, size, 0, 0, gpu);
}
#endif
