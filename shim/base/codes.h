/* The CUDA error codes that gpushim reasons about. The driver and the runtime share numbers. */
#pragma once

#include <stdbool.h>

enum {
    CODE_INVALID_VALUE = 1,
    CODE_OUT_OF_MEMORY = 2,
    CODE_NOT_INITIALIZED = 3,
    CODE_SHUTTING_DOWN = 4,
    CODE_INVALID_CONFIGURATION = 9,
    CODE_STUB_DRIVER = 34,
    CODE_DRIVER_TOO_OLD = 35,
    CODE_CALL_TOO_NEW = 36,
    CODE_DEVICE_UNAVAILABLE = 46,
    CODE_INVALID_DEVICE_FUNCTION = 98,
    CODE_NO_DEVICE = 100,
    CODE_INVALID_DEVICE = 101,
    CODE_INVALID_IMAGE = 200,
    CODE_INVALID_CONTEXT = 201,
    CODE_NO_KERNEL_IMAGE = 209,
    CODE_ECC = 214,
    CODE_PEER_UNSUPPORTED = 217,
    CODE_INVALID_PTX = 218,
    CODE_JIT_NOT_FOUND = 221,
    CODE_UNSUPPORTED_PTX = 222,
    CODE_JIT_DISABLED = 223,
    CODE_INVALID_SOURCE = 300,
    CODE_FILE_NOT_FOUND = 301,
    CODE_OPERATING_SYSTEM = 304,
    CODE_INVALID_HANDLE = 400,
    CODE_NOT_FOUND = 500,
    CODE_NOT_READY = 600,
    CODE_ILLEGAL_ADDRESS = 700,
    CODE_OUT_OF_RESOURCES = 701,
    CODE_LAUNCH_TIMEOUT = 702,
    CODE_CONTEXT_DESTROYED = 709,
    CODE_ASSERT = 710,
    CODE_TOO_MANY_PEERS = 711,
    CODE_STACK_ERROR = 714,
    CODE_ILLEGAL_INSTRUCTION = 715,
    CODE_MISALIGNED = 716,
    CODE_LAUNCH_FAILED = 719,
    CODE_COOPERATIVE_TOO_LARGE = 720,
    CODE_NOT_SUPPORTED = 801,
    CODE_SYSTEM_NOT_READY = 802,
    CODE_DRIVER_MISMATCH = 803,
    CODE_COMPAT_UNSUPPORTED = 804,
    CODE_CAPTURE_UNSUPPORTED = 900,
    CODE_CAPTURE_INVALIDATED = 901,
    CODE_CAPTURE_MERGE = 902,
    CODE_CAPTURE_UNMATCHED = 903,
    CODE_CAPTURE_UNJOINED = 904,
    CODE_CAPTURE_ISOLATION = 905,
    CODE_CAPTURE_IMPLICIT = 906,
    CODE_CAPTURED_EVENT = 907,
    CODE_CAPTURE_WRONG_THREAD = 908,
    CODE_INVALID_CLUSTER = 912,
    CODE_UNKNOWN = 999,
};

/* A few words for `code`, or NULL if it is unknown. */
const char *code_meaning(int code);

/* Can loading GPU code, or looking something up in it, fail with `code`? */
bool code_concerns_image(int code);

/* Does `code` mean that a kernel faulted, after which every call in the context returns it? */
bool code_is_sticky(int code);

/* Can CUDA fail to start with `code`, after which every call returns it? */
bool code_concerns_start(int code);

static inline bool code_concerns_capture(int code) {
    return code >= CODE_CAPTURE_UNSUPPORTED && code <= CODE_CAPTURE_WRONG_THREAD;
}

/* CUPTI has numbers of its own. */
enum {
    CUPTI_NOT_INITIALIZED = 15,
    CUPTI_INSUFFICIENT_PRIVILEGES = 35,
    CUPTI_SLOT_TAKEN = 39,
    CUPTI_VIRTUAL_GPU_PRIVILEGES = 40,
};
