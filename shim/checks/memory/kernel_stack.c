/* A kernel whose stack does not fit: the driver sets one aside for every thread that the GPU could
 * run at once. */
#include "checks/check.h"
#include "evidence/arguments/kernel_limits.h"
#include "evidence/inquiry/code.h"
#include "fixes/memory.h"

struct facts {
    unsigned stack; /* 0 unless this is a launch, and the free memory is known */
    struct device_limits device;
    uint64_t free, total;
};

enum {
    STACK_TOO_LARGE = 1,
};

static void gather(struct inquiry *inquiry, struct facts *facts) {
    if (!call_is(inquiry->call, CALL_LAUNCH) ||
        !device_memory_free(inquiry, &facts->free, &facts->total))
        return;
    facts->stack = kernel_limits(inquiry).stack;
    facts->device = device_limits(inquiry->gpu);
}

static uint64_t all_stacks(const struct facts *facts) {
    return (uint64_t)facts->stack * facts->device.processors * facts->device.threads_per_processor;
}

static int judge(const struct facts *facts) {
    return all_stacks(facts) >= MAX(facts->free, ALLOCATION_SLACK) ? STACK_TOO_LARGE : NO_RULE;
}

static void describe(struct inquiry *inquiry, const struct facts *facts, int rule,
                     struct finding *finding) {
    struct arena *arena = finding->arena;
    struct memory_state state;
    memory_state(inquiry, &state);
    finding_headline(finding, "%s needs %s of stack for each thread, which is %s on this GPU",
                     code_subject(arena, inquiry_code(inquiry)), format_bytes(arena, facts->stack),
                     format_bytes(arena, all_stacks(facts)));
    set_shortage(finding, "stack");
    add_memory(finding, inquiry, &state);
    finding_note(finding, "stack", "%u bytes x %u SMs x %u threads, however small the launch",
                 facts->stack, facts->device.processors, facts->device.threads_per_processor);
    add_holders(finding, &state);
    finding_fix(finding, "move its large local arrays to a buffer in global memory");
    if (all_stacks(facts) < facts->total)
        fix_by_making_room(finding, inquiry, &state);
}

CHECK(kernel_stack, .diagnosis = DIAGNOSIS_OUT_OF_MEMORY, .codes = {CUDA_ERROR_OUT_OF_MEMORY},
      .stage = STAGE_HIDDEN_LIMIT);
