/* A child of a process that had already started CUDA. */
#include <unistd.h>

#include "checks/check.h"
#include "record/resources/start.h"

struct facts {
    int pid, started_in; /* the second is 0 if CUDA was never started */
};

enum {
    FORKED = 1,
};

static void gather(struct inquiry *inquiry, struct facts *facts) {
    facts->pid = getpid();
    facts->started_in = start_get() ? start_get()->pid : 0;
}

static int judge(const struct facts *facts) {
    return facts->started_in && facts->started_in != facts->pid ? FORKED : NO_RULE;
}

static void describe(struct inquiry *inquiry, const struct facts *facts, int rule,
                     struct finding *finding) {
    const struct stack *stack = inquiry_stack(inquiry);
    struct place started = place_of(finding->arena, start_get()->origin);
    finding_headline(finding, "this process was forked after CUDA had started, and cannot use it");
    cause_at_place(finding, started);
    finding_set(finding, "started", place_value(finding->arena, started));
    /* The parent's thread id is meaningless in the child. */
    started.thread = 0;
    finding_add(finding, "parent", value_int(finding->arena, facts->started_in), "parent",
                "process %d started CUDA with %s", facts->started_in,
                call_at_text(finding, started));
    finding_fix(finding, "make no CUDA call before the fork; even counting the GPUs starts CUDA");
    if (stack_has_library(stack, "python") || stack_has_library(stack, "libpython")) {
        finding_fix(finding, "spawn the workers instead, under `if __name__ == \"__main__\":`");
        finding_command(finding, "code", "multiprocessing.set_start_method(\"spawn\", force=True)");
        if (is_library(started.frame.object, "libc10_cuda")) {
            finding_fix(finding,
                        "if that was torch.cuda.is_available(), make it use NVML instead of CUDA");
            finding_command(finding, "shell", "export PYTORCH_NVML_BASED_CUDA_CHECK=1");
        }
    } else {
        finding_fix(finding, "exec a new program in the child");
    }
}

CHECK(fork_after_init, .diagnosis = DIAGNOSIS_FORK_AFTER_INIT,
      .codes = {CUDA_ERROR_NOT_INITIALIZED}, .stage = STAGE_INSTALLATION);
