/* A graph's node with bad dependencies or parameters. bad_pitch has the rules for copies. */
#include "checks/argument_check.h"
#include "evidence/arguments/kernel_limits.h"
#include "evidence/memory/pointer.h"

struct facts {
    const word *dependencies;
    size_t dependency_count;
    const CUDA_MEMSET_NODE_PARAMS *fill;
    struct pointer_facts filled;
    bool is_kernel;
    unsigned grid[3], block[3];
    struct device_limits device;
};

static void gather(struct inquiry *inquiry, struct facts *facts) {
    const struct call *call = inquiry->call;
    const CUDA_KERNEL_NODE_PARAMS_v2 *kernel = STRUCT_ARGUMENT(call, CUDA_KERNEL_NODE_PARAMS_v2);
    word list;
    if (call_named(call, "dependencies", &list) &&
        call_named(call, "numDependencies", &facts->dependency_count))
        facts->dependencies = (const word *)list;
    facts->fill = STRUCT_ARGUMENT(call, CUDA_MEMSET_NODE_PARAMS);
    if (facts->fill)
        facts->filled = pointer_at(inquiry, facts->fill->dst);
    facts->is_kernel = kernel && inquiry->gpu;
    if (!facts->is_kernel)
        return;
    memcpy(facts->grid, &kernel->gridDimX, sizeof facts->grid);
    memcpy(facts->block, &kernel->blockDimX, sizeof facts->block);
    facts->device = device_limits(inquiry->gpu);
}

static void state_dependencies(const struct facts *facts, struct broken_rules *broken) {
    size_t count = facts->dependencies ? MIN(facts->dependency_count, MOST_COPIED_ELEMENTS) : 0;
    FORBID(facts->dependency_count && !facts->dependencies, "dependencies",
           "is NULL, and numDependencies is not 0", "pass the nodes, or a count of 0");
    for (size_t i = 0; i < count; i++) {
        FORBID(!facts->dependencies[i], "dependencies", "is NULL",
               "add that node before the ones that depend on it", ELEMENT(i));
        for (size_t earlier = 0; earlier < i; earlier++)
            FORBID(facts->dependencies[i] == facts->dependencies[earlier], "dependencies",
                   "repeats an earlier entry", "list each node once", ELEMENT(i));
    }
}

static void state_fill(const struct facts *facts, struct broken_rules *broken) {
    const CUDA_MEMSET_NODE_PARAMS *fill = facts->fill;
    const struct block *block = &facts->filled.block;
    quantity row = (quantity)fill->width * fill->elementSize;
    REQUIRE("elementSize", fill->elementSize, AT_LEAST, 1);
    REQUIRE("elementSize", fill->elementSize, AT_MOST, 4,
            .advice = "fill wider elements as several narrower ones");
    REQUIRE("elementSize", fill->elementSize, POWER_OF_TWO, 0);
    REQUIRE("height", fill->height, AT_LEAST, 1);
    if (broken->count)
        return;
    if (fill->height > 1)
        REQUIRE("pitch", fill->pitch, AT_LEAST, row, .bound_name = "the bytes in a row");
    else if (facts->filled.kind == POINTER_IN_BLOCK)
        REQUIRE("width", fill->width, AT_MOST,
                (block->size - pointer_offset(&facts->filled)) / fill->elementSize,
                .bound_name = "the size of the allocation", .block = *block,
                .advice = "it counts elements, not bytes");
}

static void state_kernel(const struct facts *facts, struct broken_rules *broken) {
    static const char grid[][12] = {"gridDimX", "gridDimY", "gridDimZ"};
    static const char block[][12] = {"blockDimX", "blockDimY", "blockDimZ"};
    const struct device_limits *device = &facts->device;
    unsigned most_grid[] = {device->grid.x, device->grid.y, device->grid.z};
    unsigned most_block[] = {device->block.x, device->block.y, device->block.z};
    for (int i = 0; i < 3; i++) {
        REQUIRE(grid[i], facts->grid[i], AT_LEAST, 1);
        REQUIRE(block[i], facts->block[i], AT_LEAST, 1);
        REQUIRE(grid[i], facts->grid[i], AT_MOST, most_grid[i], .bound_name = "the GPU's limit");
        REQUIRE(block[i], facts->block[i], AT_MOST, most_block[i], .bound_name = "the GPU's limit");
    }
    if (!broken->count)
        REQUIRE("the number of threads in a block",
                (quantity)facts->block[0] * facts->block[1] * facts->block[2], AT_MOST,
                device->threads, .bound_name = "the GPU's limit");
}

static void state_rules(const struct facts *facts, struct broken_rules *broken) {
    state_dependencies(facts, broken);
    if (facts->fill)
        state_fill(facts, broken);
    if (facts->is_kernel && facts->device.threads)
        state_kernel(facts, broken);
}

/* After bad_pitch, which may also apply to the same node. */
ARGUMENT_CHECK(graph_node, .diagnosis = DIAGNOSIS_BAD_ARGUMENT, .codes = {CUDA_ERROR_INVALID_VALUE},
               .stage = STAGE_HIDDEN_LIMIT);
