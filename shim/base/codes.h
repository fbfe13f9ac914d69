/* The CUDA error codes that gpushim reasons about. The driver and the runtime share numbers. */
#pragma once

#include <stdbool.h>

enum {
    CODE_INVALID_VALUE = 1,
    CODE_OUT_OF_MEMORY = 2,
    CODE_NOT_INITIALIZED = 3,
    CODE_SHUTTING_DOWN = 4,
    CODE_STUB_DRIVER = 34,
    CODE_DRIVER_TOO_OLD = 35,
    CODE_INVALID_DEVICE_FUNCTION = 98,
    CODE_NO_DEVICE = 100,
    CODE_INVALID_DEVICE = 101,
    CODE_INVALID_IMAGE = 200,
    CODE_INVALID_CONTEXT = 201,
    CODE_NO_KERNEL_IMAGE = 209,
    CODE_INVALID_PTX = 218,
    CODE_JIT_NOT_FOUND = 221,
    CODE_UNSUPPORTED_PTX = 222,
    CODE_JIT_DISABLED = 223,
    CODE_INVALID_SOURCE = 300,
    CODE_FILE_NOT_FOUND = 301,
    CODE_INVALID_HANDLE = 400,
    CODE_NOT_FOUND = 500,
    CODE_NOT_READY = 600,
    CODE_CONTEXT_DESTROYED = 709,
};

/* A few words for `code`, or NULL if it is unknown. */
const char *code_meaning(int code);

/* Can loading GPU code, or looking something up in it, fail with `code`? */
bool code_concerns_image(int code);

/* Does `code` mean that a kernel faulted, after which every call in the context returns it? */
bool code_is_sticky(int code);

/* Can CUDA fail to start with `code`, after which every call returns it? */
bool code_concerns_start(int code);
