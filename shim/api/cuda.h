/* CUDA's own types and constants. gpushim builds with the headers of any CUDA 12 or 13, and serves
 * newer drivers whichever it was built with, so what the older headers lack is filled in here. */
#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>

/* Declared for their types; the shim finds the driver's functions as it runs. */
#if CUDA_VERSION < 12040
CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t *offset, size_t *size);
CUresult cuKernelGetParamInfo(CUkernel kernel, size_t index, size_t *offset, size_t *size);
#endif

#if CUDA_VERSION < 12090
typedef int CUlogLevel;
typedef void *CUlogsCallbackHandle;
typedef void (*CUlogsCallback)(void *data, CUlogLevel level, char *message, size_t length);
CUresult cuLogsRegisterCallback(CUlogsCallback callback, void *data, CUlogsCallbackHandle *handle);
#endif

/* By number, for the same reason. Each group starts with the first driver that has it. */
enum {
    FIRST_WITH_LAUNCH_MODES = 13020,
    LAUNCH_ATTRIBUTE_CLUSTER_MODE = 17,
    LAUNCH_ATTRIBUTE_SHARED_MODE = 18,

    FIRST_WITH_KERNEL_MODES = 13040,
    KERNEL_ATTRIBUTE_NODE_UPDATE = 16,
    KERNEL_ATTRIBUTE_SHARED_MODE = 17,
    DEVICE_ATTRIBUTE_OVERSIZED_SHARED = 150,
};

/* CUsharedMemoryMode, whose first three values are also those of the mode for clusters. Any but the
 * default replaces the kernel's opt-in. */
enum size_mode {
    SIZE_MODE_DEFAULT,
    SIZE_MODE_PORTABLE,
    SIZE_MODE_NON_PORTABLE,
    SIZE_MODE_OVERSIZED,
    SIZE_MODE_PREFER_OVERSIZED,
};
