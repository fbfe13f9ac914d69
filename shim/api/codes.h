/* Error codes. Each library numbers its own, so a number means nothing without its library; only
 * CUDA's driver and runtime share theirs. */
#pragma once

#include "api/cuda.h"
#include "base/base.h"

enum library {
    LIBRARY_CUDA,
    LIBRARY_CUPTI,
    /* The watched ones, whose functions are listed in libraries/. */
    LIBRARY_CUBLAS,
    LIBRARY_CUBLASLT,
    LIBRARY_CUDNN,
    LIBRARY_CUFFT,
    LIBRARY_CUSPARSE,
    LIBRARY_CUSOLVER,
    LIBRARY_NCCL,
    EVERY_WATCHED_LIBRARY,
};

/* The call has not returned yet, or gpushim did not see it return. */
#define NO_CODE (-1)

/* CUDA_ERROR_CONTAINED, which older headers lack. */
#define CODE_CONTAINED 226

/* CUPTI's headers are not needed for the build, so these few are repeated here. */
enum {
    CUPTI_ERROR_NOT_INITIALIZED = 15,
    CUPTI_ERROR_INSUFFICIENT_PRIVILEGES = 35,
    CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED = 39,
    CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES = 40,
};

enum {
    NCCL_CUDA_ERROR = 1,
    NCCL_INVALID_ARGUMENT = 4,
    NCCL_INVALID_USAGE = 5,
    NCCL_REMOTE_ERROR = 6,
    NCCL_IN_PROGRESS = 7,
};

/* "cuda", "cupti", "cublas" and so on. */
const char *library_id(enum library library);
/* "libcublas.so" */
const char *library_file_prefix(enum library library);

static inline bool library_is_watched(enum library library) {
    return library >= LIBRARY_CUBLAS;
}

/* Does a watched library's status only say that it cannot do what was asked? */
bool status_is_refusal(enum library library, int status);

/* A few words for `code`, or a watched library's name for it; or NULL if it is unknown. */
const char *code_meaning(enum library library, int code);

/* The rest is about CUDA's own codes. */

/* Its names in the headers, such as CUDA_ERROR_INVALID_VALUE, the driver's first. NULL after the
 * last. */
const char *code_name(int code, int index);

/* After this error, every call that needs the context returns it again. */
bool code_is_sticky(int code);

/* Those of the sticky errors that a kernel causes. The others come from the hardware or from MPS.
 */
bool code_is_kernel_fault(int code);

/* Can loading GPU code, or looking something up in it, fail with `code`? */
bool code_concerns_image(int code);

/* Can CUDA fail to start with `code`, after which every call returns it? */
bool code_concerns_start(int code);

bool code_concerns_capture(int code);
