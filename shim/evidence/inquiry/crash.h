/* The payload of a crash on the host. */
#pragma once

#include "api/call.h"
#include "system/os/signals.h"
#include "system/stacks/unwind.h"

struct host_crash {
    int signal;
    struct page_fault fault;
    struct interrupted stack;
    const struct call *driver_call, *runtime_call, *library_call; /* each may be NULL */
    bool is_forked; /* a parent started CUDA, and this process did not */
};

static inline const char *crash_signal_name(const struct host_crash *crash) {
    return crash->signal == SIGSEGV ? "SIGSEGV" : crash->signal == SIGBUS ? "SIGBUS" : "SIGABRT";
}
