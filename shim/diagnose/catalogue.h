/* Every diagnosis, and the functions that make them. */
#pragma once

/* The ids are public: scripts depend on them. */
#define DIAGNOSES(X)                                                                               \
    X(WRONG_ARCH, "wrong-arch")                                                                    \
    X(PTX_TOO_NEW, "ptx-too-new")                                                                  \
    X(IMAGE_TOO_NEW, "image-too-new")                                                              \
    X(BAD_IMAGE, "bad-image")                                                                      \
    X(JIT_SETTING, "jit-setting")                                                                  \
    X(JIT_MISSING, "jit-missing")                                                                  \
    X(MISSING_SYMBOL, "missing-symbol")                                                            \
    X(WRONG_CONTEXT, "wrong-context")                                                              \
    X(NO_CONTEXT, "no-context")                                                                    \
    X(STALE_HANDLE, "stale-handle")                                                                \
    X(BAD_EVENT, "bad-event")                                                                      \
    X(OUT_OF_MEMORY, "out-of-memory")                                                              \
    X(BAD_SIZE, "bad-size")                                                                        \
    X(BAD_POINTER, "bad-pointer")                                                                  \
    X(LAUNCH_CONFIG, "launch-config")                                                              \
    X(DEVICE_FAULT, "device-fault")                                                                \
    X(STALE_ERROR, "stale-error")                                                                  \
    X(CAPTURE_BROKEN, "capture-broken")                                                            \
    X(PEER_ACCESS, "peer-access")                                                                  \
    X(BAD_DEVICE, "bad-device")                                                                    \
    X(NO_DEVICE, "no-device")                                                                      \
    X(DEVICE_UNAVAILABLE, "device-unavailable")                                                    \
    X(NO_DRIVER, "no-driver")                                                                      \
    X(STUB_DRIVER, "stub-driver")                                                                  \
    X(DRIVER_TOO_OLD, "driver-too-old")                                                            \
    X(DRIVER_MISMATCH, "driver-mismatch")                                                          \
    X(FORK_AFTER_INIT, "fork-after-init")                                                          \
    X(PROFILER_DENIED, "profiler-denied")                                                          \
    X(TOOLCHAIN_CRASH, "toolchain-crash")                                                          \
    X(UNEXPLAINED, "unexplained")

/* Each diagnose_NAME, in the order they are asked. Each returns false, having added nothing, unless
 * the facts prove one of its causes. */
/* clang-format off */
#define FAMILIES(X) \
    X(profiler) X(stale_error) X(fork) X(installation) X(no_device) X(unavailable) \
    X(bad_device) X(device_fault) X(capture) X(stale_handle) X(bad_image) X(jit) X(too_new) \
    X(wrong_arch) X(missing_symbol) X(rejected_image) X(no_context) X(bad_event) \
    X(wrong_context) X(peer_access) X(launch_config) X(bad_size) X(out_of_memory) \
    X(bad_pointer)
/* clang-format on */
