#include "system/driver/driver.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/per_thread.h"
#include "system/loader/loaded.h"

_Atomic(void *) driver_functions[DRIVER_API_COUNT];

static _Atomic uintptr_t code_start, code_end;
static THREAD_LOCAL bool calls_are_forbidden;

void driver_use(void *(*find)(const char *name)) {
    for (int api = 0; api < DRIVER_API_COUNT; api++)
        driver_functions[api] = find(api_names[api]);
    struct loaded_segment code;
    if (loaded_find((uintptr_t)driver_function(API_cuDriverGetVersion), &code)) {
        code_start = code.start;
        code_end = code.end;
    }
}

bool driver_holds(const void *instruction) {
    return (uintptr_t)instruction < code_end && (uintptr_t)instruction >= code_start;
}

bool driver_can_ask(int api) {
    return !calls_are_forbidden && driver_function(api);
}

void driver_forbid_calls(bool forbidden) {
    calls_are_forbidden = forbidden;
}

int driver_version(void) {
    static atomic_int known;
    int version = 0;
    if (!known && !DRIVER_ASK(cuDriverGetVersion, &version))
        known = version;
    return known;
}

const char *driver_path(struct arena *arena) {
    struct loaded_segment library;
    return loaded_find((uintptr_t)driver_function(API_cuDriverGetVersion), &library)
               ? copy_string(arena, library.name)
               : NULL;
}

static void describe_gpu(int ordinal, struct gpu *gpu) {
    size_t memory = 0;
    CUuuid uuid;
    gpu->ordinal = ordinal;
    gpu->arch =
        (int)(driver_device_attribute(ordinal, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) * 10 +
              driver_device_attribute(ordinal, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
    (void)DRIVER_ASK(cuDeviceGetName, gpu->name, sizeof gpu->name - 1, ordinal);
    (void)DRIVER_ASK(cuDeviceGetPCIBusId, gpu->pci, sizeof gpu->pci - 1, ordinal);
    (void)DRIVER_ASK(cuDeviceTotalMem_v2, &memory, ordinal);
    gpu->memory = memory;
    if (DRIVER_ASK(cuDeviceGetUuid, &uuid, ordinal))
        return;
    char *at = stpcpy(gpu->uuid, "GPU");
    for (size_t i = 0; i < sizeof uuid.bytes; i++) {
        bool starts_group = i == 0 || (i >= 4 && i <= 10 && i % 2 == 0);
        at += snprintf(at, sizeof "-ff", "%s%02x", starts_group ? "-" : "", (uint8_t)uuid.bytes[i]);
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
    if (!known && !DRIVER_ASK(cuDeviceGetCount, &count) && count > 0) {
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

const struct gpu *driver_gpu(int device) {
    const struct gpu *gpus;
    return device >= 0 && device < driver_gpus(&gpus) ? &gpus[device] : NULL;
}

int driver_current_arch(void) {
    int device = driver_current_device();
    const struct gpu *gpu = driver_gpu(MAX(device, 0));
    return gpu ? gpu->arch : 0;
}

word driver_current_context(void) {
    CUcontext context = NULL;
    return DRIVER_ASK(cuCtxGetCurrent, &context) ? 0 : (word)context;
}

/* Asking with no context would put a complaint in the driver's log. */
int driver_current_device(void) {
    int device = NO_DEVICE;
    return !driver_current_context() || DRIVER_ASK(cuCtxGetDevice, &device) ? NO_DEVICE : device;
}

bool driver_is_initialized(void) {
    int count;
    return calls_are_forbidden || !DRIVER_ASK(cuDeviceGetCount, &count);
}

bool driver_loads_eagerly(void) {
    CUmoduleLoadingMode mode = CU_MODULE_EAGER_LOADING;
    return DRIVER_ASK(cuModuleGetLoadingMode, &mode) || mode != CU_MODULE_LAZY_LOADING;
}

const char *driver_jit_message(struct arena *arena, struct bytes image, int link_input_type) {
    char message[4 * KIB] = "";
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {message, (void *)(sizeof message - 1)};
    CUmodule module;
    CUlinkState link;
    if (!image.size || !driver_current_context())
        return NULL;
    if (link_input_type < 0) {
        if (!DRIVER_ASK(cuModuleLoadDataEx, &module, image.data, COUNT_OF(options), options,
                        values))
            (void)DRIVER_ASK(cuModuleUnload, module);
    } else if (!DRIVER_ASK(cuLinkCreate_v2, COUNT_OF(options), options, values, &link)) {
        (void)DRIVER_ASK(cuLinkAddData_v2, link, (CUjitInputType)link_input_type,
                         (void *)image.data, image.size, "input", 0, NULL, NULL);
        (void)DRIVER_ASK(cuLinkDestroy, link);
    }
    return *message ? copy_string(arena, message) : NULL;
}

unsigned driver_device_attribute(int device, CUdevice_attribute attribute) {
    int value = 0;
    return DRIVER_ASK(cuDeviceGetAttribute, &value, attribute, device) ? 0 : (unsigned)value;
}

unsigned driver_kernel_attribute(struct kernel kernel, int device, CUfunction_attribute attribute) {
    int value = 0;
    int code =
        kernel.has_no_context
            ? DRIVER_ASK(cuKernelGetAttribute, &value, attribute, (CUkernel)kernel.handle, device)
            : DRIVER_ASK(cuFuncGetAttribute, &value, attribute, (CUfunction)kernel.handle);
    return code ? 0 : (unsigned)value;
}

size_t driver_parameter_size(struct kernel kernel, size_t index, size_t *offset) {
    size_t size = 0;
    int code =
        kernel.has_no_context
            ? DRIVER_ASK(cuKernelGetParamInfo, (CUkernel)kernel.handle, index, offset, &size)
            : DRIVER_ASK(cuFuncGetParamInfo, (CUfunction)kernel.handle, index, offset, &size);
    return code ? 0 : size;
}

CUmemorytype driver_memory_type(word address) {
    CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    CUmemorytype type = 0;
    return DRIVER_ASK(cuPointerGetAttributes, 1, &attribute, (void *[]){&type}, address) ? 0 : type;
}

CUstreamCaptureStatus driver_capture_status(word stream) {
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    return DRIVER_ASK(cuStreamIsCapturing, (CUstream)stream, &status)
               ? CU_STREAM_CAPTURE_STATUS_NONE
               : status;
}

/* The older form fails on a node whose edge has data, as a programmatic launch's does. */
struct capture_info driver_capture_info(word stream) {
    int (*newer)(word, int *, uint64_t *, word *, const word **, const void **, size_t *) =
        driver_function(API_cuStreamGetCaptureInfo_v3);
    int (*older)(word, int *, uint64_t *, word *, const word **, size_t *) =
        driver_function(API_cuStreamGetCaptureInfo_v2);
    struct capture_info info = {0};
    int status = 0;
    const word *nodes = NULL;
    const void *edges;
    size_t count = 0;
    int code = newer   ? newer(stream, &status, &info.id, &info.graph, &nodes, &edges, &count)
               : older ? older(stream, &status, &info.id, &info.graph, &nodes, &count)
                       : CUDA_ERROR_NOT_FOUND;
    if (code || !status)
        return (struct capture_info){0};
    info.last_node = count == 1 && nodes ? nodes[0] : 0;
    return info;
}

int driver_wait(word stream) {
    /* In any other mode, waiting breaks another stream's capture. */
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    int refused = DRIVER_ASK(cuThreadExchangeStreamCaptureMode, &mode);
    int code = refused ? refused : DRIVER_ASK(cuStreamSynchronize, (CUstream)stream);
    if (!refused)
        (void)DRIVER_ASK(cuThreadExchangeStreamCaptureMode, &mode);
    return code;
}
