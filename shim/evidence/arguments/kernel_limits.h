/* The limits that a GPU and a kernel set on a launch. */
#pragma once

#include "evidence/inquiry/inquiry.h"

/* Each is for one block, except for the SM count. All are 0 if the driver does not answer. */
struct device_limits {
    dim3 grid, block;
    unsigned threads, registers, shared, shared_with_opt_in;
    unsigned processors, threads_per_processor;
    unsigned oversized_shared;
};

struct device_limits device_limits(const struct gpu *gpu);

struct kernel_limits {
    bool is_known, allows_large_clusters;
    unsigned threads, dynamic_shared;         /* the most that it may be launched with */
    unsigned registers, static_shared, stack; /* what it needs */
    dim3 cluster;                             /* that it was compiled for */
    enum size_mode shared_mode;
};

/* Of the call's kernel, on the inquiry's GPU. */
struct kernel_limits kernel_limits(const struct inquiry *inquiry);
