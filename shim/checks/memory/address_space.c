/* Too few addresses, rather than too little memory: every byte on the GPU also takes an address in
 * the process. */
#include <sys/resource.h>

#include "checks/check.h"
#include "evidence/memory/memory.h"
#include "system/os/process.h"

struct facts {
    struct memory_request request;
    bool start_failed;
    bool sanitizer_blocks_start; /* AddressSanitizer guards its shadow gap as CUDA or a context
                                    starts */
    uint64_t limit, taken;       /* of the address space; the first is 0 if there is none */
    bool knows_free;
    uint64_t free;
};

enum {
    SHADOW_GAP = 1,
    OVER_LIMIT,
};

static void gather(struct inquiry *inquiry, struct facts *facts) {
    bool is_starting = inquiry->start_failed || call_is(inquiry->call, CALL_CREATES_CONTEXT);
    struct memory_state state;
    uint64_t total;
    facts->request = memory_request(inquiry->call);
    facts->start_failed = inquiry->start_failed;
    facts->sanitizer_blocks_start = is_starting && process_has_shadow_gap(inquiry->arena);
    facts->limit = process_address_limit();
    if (facts->limit) {
        facts->taken = process_address_space(inquiry->arena);
        facts->knows_free = device_memory_free(inquiry, &facts->free, &total);
    }
    if (facts->sanitizer_blocks_start) {
        memory_state(inquiry, &state);
        facts->knows_free = state.is_known;
        facts->free = state.free;
    }
}

static int judge(const struct facts *facts) {
    uint64_t needed = facts->request.bytes + ALLOCATION_SLACK;
    bool gpu_has_room =
        facts->request.kind == MEMORY_OF_HOST || !facts->knows_free || needed < facts->free;
    bool exceeds =
        facts->request.has_size ? facts->taken + needed > facts->limit : facts->start_failed;
    if (facts->sanitizer_blocks_start && !(facts->knows_free && facts->free < GIB))
        return SHADOW_GAP;
    return facts->limit && gpu_has_room && exceeds ? OVER_LIMIT : NO_RULE;
}

static void describe(struct inquiry *inquiry, const struct facts *facts, int rule,
                     struct finding *finding) {
    struct arena *arena = finding->arena;
    struct memory_state state;
    set_shortage(finding, rule == SHADOW_GAP ? "sanitizer" : "address-space");
    if (rule == SHADOW_GAP) {
        finding_headline(finding, "AddressSanitizer guards addresses that CUDA needs to start");
        finding_fix(finding, "let CUDA use the sanitizer's shadow gap");
        finding_command(finding, "shell",
                        "export ASAN_OPTIONS=protect_shadow_gap=0${ASAN_OPTIONS:+:$ASAN_OPTIONS}");
        return;
    }
    if (facts->request.has_size) {
        finding_headline(finding,
                         "%s does not fit in the %s of address space that ulimit -v leaves",
                         format_bytes(arena, facts->request.bytes),
                         format_bytes(arena, facts->limit - MIN(facts->taken, facts->limit)));
        memory_state(inquiry, &state);
        add_memory(finding, inquiry, &state);
    } else {
        finding_headline(
            finding, "likely, CUDA cannot start in the %s of address space that ulimit -v allows",
            format_bytes(arena, facts->limit));
    }
    finding_note(finding, "space",
                 "%s is in use; CUDA reserves addresses for all GPU memory in use",
                 format_bytes(arena, facts->taken));
    finding_fix(finding, "remove ulimit -v where it is set: in a script, the job's request or "
                         "limits.conf; limit real memory instead");
    /* Only root can raise a hard limit, which is what a plain `ulimit -v` sets. */
    struct rlimit limits;
    if (!getrlimit(RLIMIT_AS, &limits) && limits.rlim_max == RLIM_INFINITY)
        finding_command(finding, "shell", "ulimit -v unlimited");
}

CHECK(address_space, .diagnosis = DIAGNOSIS_OUT_OF_MEMORY, .codes = {CUDA_ERROR_OUT_OF_MEMORY},
      .stage = STAGE_HIDDEN_LIMIT);
