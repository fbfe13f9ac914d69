#include "system/driver.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/codes.h"
#include "base/per_thread.h"
#include "system/loaded.h"

#define QUERIES(X)                                                                                 \
    X(cuDriverGetVersion, int *)                                                                   \
    X(cuDeviceGetCount, int *)                                                                     \
    X(cuDeviceGetName, char *, int, int)                                                           \
    X(cuDeviceGetAttribute, int *, int, int)                                                       \
    X(cuDeviceGetPCIBusId, char *, int, int)                                                       \
    X(cuDeviceGetUuid, unsigned char *, int)                                                       \
    X(cuDeviceTotalMem_v2, uint64_t *, int)                                                        \
    X(cuDevicePrimaryCtxGetState, int, unsigned *, int *)                                          \
    X(cuCtxGetCurrent, word *)                                                                     \
    X(cuCtxGetDevice, int *)                                                                       \
    X(cuMemGetInfo_v2, uint64_t *, uint64_t *)                                                     \
    X(cuEventElapsedTime, float *, word, word)                                                     \
    X(cuModuleGetLoadingMode, int *)                                                               \
    X(cuModuleLoadDataEx, word *, const void *, unsigned, int *, void **)                          \
    X(cuModuleUnload, word)                                                                        \
    X(cuLinkCreate_v2, unsigned, int *, void **, word *)                                           \
    X(cuLinkAddData_v2, word, int, const void *, size_t, const char *, unsigned, int *, void **)   \
    X(cuLinkDestroy, word)                                                                         \
    X(cuFuncGetAttribute, int *, int, word)                                                        \
    X(cuKernelGetAttribute, int *, int, word, int)                                                 \
    X(cuFuncGetParamInfo, word, size_t, size_t *, size_t *)                                        \
    X(cuKernelGetParamInfo, word, size_t, size_t *, size_t *)                                      \
    X(cuOccupancyMaxActiveBlocksPerMultiprocessor, int *, word, int, size_t)                       \
    X(cuPointerGetAttributes, unsigned, int *, void **, word)                                      \
    X(cuStreamIsCapturing, word, int *)                                                            \
    X(cuStreamSynchronize, word)                                                                   \
    X(cuThreadExchangeStreamCaptureMode, int *)                                                    \
    X(cuLogsRegisterCallback, driver_log_listener, void *, word *)

#define DECLARE(name, ...) static _Atomic(int (*)(__VA_ARGS__)) name;
QUERIES(DECLARE)

static THREAD_LOCAL bool hushed;

#define ASK(name, ...) (!hushed && (name) ? (name)(__VA_ARGS__) : CODE_NOT_FOUND)

void driver_hush(bool quiet) {
    hushed = quiet;
}

void driver_use(void *(*find)(const char *name)) {
#define FIND(name, ...) (name) = (int (*)(__VA_ARGS__))find(#name);
    QUERIES(FIND)
}

int driver_version(void) {
    static atomic_int known;
    int version = 0;
    if (!known && !ASK(cuDriverGetVersion, &version))
        known = version;
    return known;
}

const char *driver_path(struct arena *arena) {
    struct loaded_segment library;
    return loaded_find((uintptr_t)cuDriverGetVersion, &library) ? copy_string(arena, library.name)
                                                                : NULL;
}

static void describe_gpu(int ordinal, struct gpu *gpu) {
    enum {
        ATTRIBUTE_MAJOR = 75,
        ATTRIBUTE_MINOR = 76,
    };
    int major;
    int minor;
    unsigned char uuid[16];
    gpu->ordinal = ordinal;
    if (!ASK(cuDeviceGetAttribute, &major, ATTRIBUTE_MAJOR, ordinal) &&
        !ASK(cuDeviceGetAttribute, &minor, ATTRIBUTE_MINOR, ordinal))
        gpu->arch = major * 10 + minor;
    (void)ASK(cuDeviceGetName, gpu->name, sizeof gpu->name - 1, ordinal);
    (void)ASK(cuDeviceGetPCIBusId, gpu->pci, sizeof gpu->pci - 1, ordinal);
    (void)ASK(cuDeviceTotalMem_v2, &gpu->memory, ordinal);
    if (ASK(cuDeviceGetUuid, uuid, ordinal))
        return;
    char *at = stpcpy(gpu->uuid, "GPU");
    for (size_t i = 0; i < sizeof uuid; i++) {
        bool starts_group = i == 0 || (i >= 4 && i <= 10 && i % 2 == 0);
        at += snprintf(at, sizeof "-ff", "%s%02x", starts_group ? "-" : "", uuid[i]);
    }
}

struct gpu_list {
    int count;
    struct gpu gpus[];
};

/* Asked once: the list cannot change after CUDA has started. */
int driver_gpus(const struct gpu **gpus) {
    static _Atomic(struct gpu_list *) known;
    int count = 0;
    if (!known && !ASK(cuDeviceGetCount, &count) && count > 0) {
        count = MIN(count, MOST_GPUS);
        struct gpu_list *list = calloc(1, sizeof *list + (size_t)count * sizeof(struct gpu));
        struct gpu_list *none = NULL;
        for (; list && list->count < count; list->count++)
            describe_gpu(list->count, &list->gpus[list->count]);
        if (!atomic_compare_exchange_strong(&known, &none, list))
            free(list);
    }
    const struct gpu_list *list = known;
    *gpus = list ? list->gpus : NULL;
    return list ? list->count : 0;
}

int driver_current_arch(void) {
    const struct gpu *gpus;
    int count = driver_gpus(&gpus);
    int device = driver_current_device();
    device = MAX(device, 0);
    return device < count ? gpus[device].arch : 0;
}

word driver_current_context(void) {
    word context = 0;
    return ASK(cuCtxGetCurrent, &context) ? 0 : context;
}

/* Asking with no context would put a complaint in the driver's log. */
int driver_current_device(void) {
    int device = NO_DEVICE;
    return !driver_current_context() || ASK(cuCtxGetDevice, &device) ? NO_DEVICE : device;
}

bool driver_is_initialized(void) {
    int count;
    return hushed || !ASK(cuDeviceGetCount, &count);
}

bool driver_primary_context_is_gone(int device) {
    unsigned flags;
    int active = 1;
    return !ASK(cuDevicePrimaryCtxGetState, device, &flags, &active) && !active;
}

bool driver_loads_eagerly(void) {
    enum {
        LAZY = 2,
    };
    int mode = 0;
    return ASK(cuModuleGetLoadingMode, &mode) || mode != LAZY;
}

bool driver_memory(uint64_t *free_bytes, uint64_t *total_bytes) {
    return driver_current_context() && !ASK(cuMemGetInfo_v2, free_bytes, total_bytes);
}

bool driver_event_was_never_recorded(word event) {
    float milliseconds;
    return ASK(cuEventElapsedTime, &milliseconds, event, event) == CODE_INVALID_HANDLE;
}

const char *driver_jit_message(struct arena *arena, struct bytes image, int link_input_type) {
    char message[4 * KIB] = "";
    int options[] = {JIT_ERROR_LOG_BUFFER, JIT_ERROR_LOG_BUFFER_SIZE};
    void *values[] = {message, (void *)(sizeof message - 1)};
    word handle = 0;
    if (!image.size || !driver_current_context())
        return NULL;
    if (link_input_type < 0) {
        if (!ASK(cuModuleLoadDataEx, &handle, image.data, COUNT_OF(options), options, values))
            (void)ASK(cuModuleUnload, handle);
    } else if (!ASK(cuLinkCreate_v2, COUNT_OF(options), options, values, &handle)) {
        (void)ASK(cuLinkAddData_v2, handle, link_input_type, image.data, image.size, "input", 0,
                  NULL, NULL);
        (void)ASK(cuLinkDestroy, handle);
    }
    return *message ? copy_string(arena, message) : NULL;
}

int driver_device_attribute(int device, enum device_attribute attribute) {
    int value = 0;
    return ASK(cuDeviceGetAttribute, &value, (int)attribute, device) ? 0 : value;
}

int driver_kernel_attribute(struct kernel kernel, int device, enum kernel_attribute attribute) {
    int value = 0;
    int code = kernel.has_no_context
                   ? ASK(cuKernelGetAttribute, &value, (int)attribute, kernel.handle, device)
                   : ASK(cuFuncGetAttribute, &value, (int)attribute, kernel.handle);
    return code ? 0 : value;
}

size_t driver_parameter_size(struct kernel kernel, size_t index) {
    size_t offset;
    size_t size = 0;
    int code = kernel.has_no_context
                   ? ASK(cuKernelGetParamInfo, kernel.handle, index, &offset, &size)
                   : ASK(cuFuncGetParamInfo, kernel.handle, index, &offset, &size);
    return code ? 0 : size;
}

int driver_blocks_per_processor(struct kernel kernel, int threads, size_t shared) {
    int blocks = 0;
    return ASK(cuOccupancyMaxActiveBlocksPerMultiprocessor, &blocks, kernel.handle, threads, shared)
               ? 0
               : blocks;
}

enum memory_type driver_memory_type(word address) {
    int memory_type_attribute = 2;
    unsigned type = 0;
    return ASK(cuPointerGetAttributes, 1, &memory_type_attribute, (void *[]){&type}, address)
               ? MEMORY_UNKNOWN
               : (enum memory_type)type;
}

enum capture_status driver_capture_status(word stream) {
    int status = 0;
    return ASK(cuStreamIsCapturing, stream, &status) ? CAPTURE_NONE : (enum capture_status)status;
}

int driver_wait(word stream) {
    enum {
        RELAXED = 2,
    };
    /* In any other mode, waiting breaks another stream's capture. */
    int mode = RELAXED;
    int refused = ASK(cuThreadExchangeStreamCaptureMode, &mode);
    int code = refused ? refused : ASK(cuStreamSynchronize, stream);
    if (!refused)
        (void)ASK(cuThreadExchangeStreamCaptureMode, &mode);
    return code;
}

void driver_listen_to_log(driver_log_listener listener) {
    word registration;
    (void)ASK(cuLogsRegisterCallback, listener, NULL, &registration);
}
