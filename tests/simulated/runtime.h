/* A stand-in for libcudart that makes the driver calls that the real one was traced to make.
 * NVIDIA's own runtime needs private driver tables, so it cannot run on the simulated driver.
 * RUNTIME is the major version. */
#pragma once

#include <stdlib.h>

#include "base/base.h"
#include "codes.h"
#include "private_table.h"

/* clang-format off */
#define ENTRY_POINTS(X) \
    X(cuInit) X(cuDriverGetVersion) X(cuGetExportTable) X(cuDeviceGetCount) X(cuDeviceGetAttribute) \
    X(cuDevicePrimaryCtxRetain) X(cuDevicePrimaryCtxReset) X(cuCtxGetCurrent) X(cuCtxSetCurrent) \
    X(cuCtxPushCurrent) X(cuCtxPopCurrent) X(cuCtxSynchronize) X(cuCtxEnablePeerAccess) \
    X(cuStreamCreate) X(cuStreamDestroy) X(cuStreamSynchronize) X(cuStreamWaitEvent) \
    X(cuStreamBeginCapture) X(cuStreamEndCapture) X(cuGraphInstantiateWithFlags) X(cuGraphLaunch) \
    X(cuEventCreate) X(cuEventDestroy) X(cuEventRecord) X(cuEventQuery) X(cuEventSynchronize) \
    X(cuEventElapsedTime) X(cuMemAlloc) X(cuMemHostAlloc) X(cuMemAllocManaged) X(cuMemAllocAsync) \
    X(cuMemFree) X(cuMemFreeHost) X(cuMemGetInfo) X(cuMemcpyHtoD) X(cuMemcpyDtoH) X(cuMemsetD8) \
    X(cuIpcGetMemHandle) X(cuLibraryLoadData) X(cuLibraryGetModule) X(cuLibraryGetKernel) \
    X(cuLibraryGetGlobal) X(cuLibraryUnload) X(cuModuleGetFunction) X(cuModuleGetGlobal) \
    X(cuFuncSetAttribute) X(cuKernelSetAttribute) X(cuLaunchKernel) X(cuLaunchKernelEx) \
    X(cuLaunchCooperativeKernel) X(cuMemHostRegister) X(cuGraphExecUpdate) X(cuMemcpy2D) \
    X(cuMemsetD2D8) X(cuLaunchHostFunc)
/* clang-format on */

/* Every argument is passed as a word, so one type fits them all. */
typedef int (*entry_point)(word, ...);

#define FIELD(name) entry_point name;
extern struct driver { ENTRY_POINTS(FIELD) } driver;

#define TRY(expression)                                                                            \
    do {                                                                                           \
        int failed = (expression);                                                                 \
        if (failed)                                                                                \
            return remember(failed);                                                               \
    } while (0)

/* Sets the thread's last error. */
int remember(int code);
/* What a real runtime gave the call that a program in tests/rules/ is making, or 0. */
int recorded_answer(void);
int start_driver(void);
/* Also makes the chosen device's primary context current, if none is. */
int start_context(void);
/* Counts resets, after which modules are loaded again. */
extern int context_generation;
extern struct private_table *private_table;

extern const struct callback_table *callbacks;
extern const uint32_t *wanted_calls;
uint32_t call_id(const char *name);

static inline void pack_pair(word words[7], int pair) {
    if (!pair)
        return;
    words[pair - 1] = (uint32_t)words[pair - 1] | words[pair] << 32;
    memmove(&words[pair], &words[pair + 1], (size_t)(6 - pair) * sizeof *words);
}

/* Returns `expression`'s code. As in NVIDIA's, the exported function itself reports the call. */
#define RETURN_TRACED(function, arguments, expression)                                             \
    do {                                                                                           \
        int result = remember(start_driver());                                                     \
        struct call_record record = {sizeof record, .result = &result, .name = (function),         \
                                     .parameters = (arguments), .id = call_id(function)};          \
        bool tells = !result && wanted_calls[record.id];                                           \
        if (tells)                                                                                 \
            callbacks->tell(record.id, &record);                                                   \
        result = (expression);                                                                     \
        record.has_returned = 1;                                                                   \
        if (tells)                                                                                 \
            callbacks->tell(record.id, &record);                                                   \
        return result;                                                                             \
    } while (0)

/* Defines a function, and begins its body. In the record, two ints in a row share a word: `pair` is
 * the number of the first of them, or 0. */
#define TRACED(name, pair)                                                                         \
    static int do_##name(word a, word b, word c, word d, word e, word f);                          \
    EXPORT int name(word a, word b, word c, word d, word e, word f) {                              \
        word words[] = {a, b, c, d, e, f, 0};                                                      \
        pack_pair(words, pair);                                                                    \
        RETURN_TRACED(#name, words, do_##name(a, b, c, d, e, f));                                  \
    }                                                                                              \
    static int do_##name(word a, word b, word c, word d, word e, word f)
