/* A launch's shape, and the limits that apply to it. */
#include "base/codes.h"
#include "diagnose/gather.h"
#include "system/memory.h"

enum {
    MOST_ATTRIBUTES = 64,
    ATTRIBUTE_CLUSTER = 4,
};

/* CUlaunchConfig and cudaLaunchConfig_t are laid out alike. */
struct config {
    struct dim grid, block;
    unsigned shared;
    word stream;
    const struct attribute {
        _Alignas(8) unsigned id;
        _Alignas(8) struct dim value;
        char rest[52];
    } * attributes;
    unsigned attribute_count;
};

static void read_config(word address, struct launch_facts *launch) {
    struct config config;
    struct attribute attribute;
    if (!memory_copy(&config, (const void *)address, sizeof config))
        return;
    launch->grid = config.grid;
    launch->block = config.block;
    launch->shared = config.shared;
    for (unsigned i = 0; i < MIN(config.attribute_count, (unsigned)MOST_ATTRIBUTES) &&
                         memory_copy(&attribute, &config.attributes[i], sizeof attribute);
         i++) {
        if (attribute.id == ATTRIBUTE_CLUSTER)
            launch->cluster = attribute.value;
    }
}

struct launch_facts gather_shape(const struct call *call) {
    struct launch_facts launch = {call->grid, call->block, .shared = call->shared};
    if (call->config)
        read_config(call->config, &launch);
    return launch;
}

static unsigned limit(int device, enum device_attribute attribute) {
    return (unsigned)driver_device_attribute(device, attribute);
}

static struct dim limits(int device, enum device_attribute x) {
    return (struct dim){limit(device, x), limit(device, x + 1), limit(device, x + 2)};
}

static void ask_device(int device, struct launch_facts *launch) {
    launch->most_grid = limits(device, DEVICE_GRID_X);
    launch->most_block = limits(device, DEVICE_BLOCK_X);
    launch->most_threads = limit(device, DEVICE_THREADS_PER_BLOCK);
    launch->most_registers = limit(device, DEVICE_REGISTERS_PER_BLOCK);
    launch->most_shared = limit(device, DEVICE_SHARED_PER_BLOCK);
    launch->most_shared_with_opt_in =
        MAX(limit(device, DEVICE_SHARED_WITH_OPT_IN), launch->most_shared);
    launch->processors = limit(device, DEVICE_PROCESSORS);
    launch->threads_per_processor = limit(device, DEVICE_THREADS_PER_PROCESSOR);
}

static void ask_kernel(struct kernel kernel, int device, struct launch_facts *launch) {
#define ATTRIBUTE(name) ((unsigned)driver_kernel_attribute(kernel, device, name))
    launch->kernel_threads = ATTRIBUTE(KERNEL_THREADS_PER_BLOCK);
    launch->kernel_is_known = launch->kernel_threads > 0;
    launch->registers = ATTRIBUTE(KERNEL_REGISTERS);
    launch->static_shared = ATTRIBUTE(KERNEL_STATIC_SHARED);
    launch->allowed_shared = ATTRIBUTE(KERNEL_DYNAMIC_SHARED);
    launch->stack = ATTRIBUTE(KERNEL_STACK);
    launch->allows_large_clusters = ATTRIBUTE(KERNEL_LARGE_CLUSTERS);
    if (!launch->cluster.x)
        launch->cluster = (struct dim){ATTRIBUTE(KERNEL_CLUSTER_X), ATTRIBUTE(KERNEL_CLUSTER_X + 1),
                                       ATTRIBUTE(KERNEL_CLUSTER_X + 2)};
}

void gather_launch(struct facts *facts) {
    const struct call *call = &facts->arguments;
    struct launch_facts *launch = &facts->launch;
    if ((call->role != ROLE_LAUNCH && call->role != ROLE_SET_ATTRIBUTE) ||
        code_is_sticky(facts->code) || code_concerns_image(facts->code) || !facts->gpu ||
        facts->moment != MOMENT_CALL_FAILED)
        return;
    *launch = gather_shape(call);
    if (call->config && !memory_readable((const void *)call->config, 1).size)
        return;
    ask_device(facts->gpu->ordinal, launch);
    if (facts->function.state != HANDLE_LIVING)
        return;
    struct kernel kernel = {call->function, facts->function.record.flags & HANDLE_IS_KERNEL};
    ask_kernel(kernel, facts->gpu->ordinal, launch);
    if (facts->code == CODE_COOPERATIVE_TOO_LARGE)
        launch->blocks_per_processor = (unsigned)driver_blocks_per_processor(
            kernel, (int)(launch->block.x * launch->block.y * launch->block.z), launch->shared);
}
