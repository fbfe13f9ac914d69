/* NCCL ranks that share a GPU, or a rank that the communicator does not have. */
#include "checks/argument_check.h"
#include "evidence/arguments/library_call.h"
#include "system/os/process.h"

struct facts {
    bool shares_gpu;
    int local_rank, gpu_count; /* the first is -1 if no launcher gave one */
    bool has_ranks;
    int64_t rank, rank_count;
};

static void gather(struct inquiry *inquiry, struct facts *facts) {
    const struct gpu *gpus;
    const char *message = inquiry->event->message;
    facts->shares_gpu = inquiry->code == NCCL_INVALID_USAGE &&
                        (contains(message, "Duplicate GPU") || contains(message, "same GPU"));
    facts->local_rank = process_local_rank();
    facts->gpu_count = driver_gpus(&gpus);
    facts->has_ranks = inquiry->code == NCCL_INVALID_ARGUMENT &&
                       call_named(inquiry->call, "nranks", (word *)&facts->rank_count) &&
                       call_named(inquiry->call, "rank", (word *)&facts->rank);
}

static void state_rules(const struct facts *facts, struct broken_rules *broken) {
    FORBID(facts->shares_gpu, "two ranks", "use one GPU, which NCCL does not allow",
           facts->gpu_count > 1 && facts->local_rank < facts->gpu_count
               ? "have each rank select its own GPU before its first collective, such as with "
                 "torch.cuda.set_device(local_rank) or cudaSetDevice"
               : "start no more ranks on a machine than it has GPUs, and give each its own");
    if (!facts->has_ranks)
        return;
    REQUIRE("nranks", facts->rank_count, AT_LEAST, 1);
    REQUIRE("rank", facts->rank, AT_LEAST, 0);
    if (facts->rank_count > 0)
        REQUIRE("rank", facts->rank, AT_MOST, facts->rank_count - 1, .bound_name = "nranks - 1",
                .advice = "ranks count from 0, within this communicator");
}

ARGUMENT_CHECK_WITH(describe_library_rules, nccl_ranks, .diagnosis = DIAGNOSIS_LIBRARY_ERROR,
                    .library = LIBRARY_NCCL, .codes = {NCCL_INVALID_ARGUMENT, NCCL_INVALID_USAGE});
