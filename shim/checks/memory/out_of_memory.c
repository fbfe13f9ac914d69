/* Too little memory on the GPU, or too little that can be pinned on the host. */
#include <inttypes.h>

#include "checks/check.h"
#include "fixes/memory.h"

struct facts {
    struct memory_request request;
    bool start_failed, creates_context;
    uint64_t total; /* the GPU's; 0 if unknown */
};

enum {
    ON_DEVICE = 1,
    FOR_CONTEXT,
    ON_HOST,
    MORE_THAN_ALL,
};

static void gather(struct inquiry *inquiry, struct facts *facts) {
    *facts = (struct facts){memory_request(inquiry->call), inquiry->start_failed,
                            call_is(inquiry->call, CALL_CREATES_CONTEXT),
                            inquiry->gpu ? inquiry->gpu->memory : 0};
}

static int judge(const struct facts *facts) {
    if (facts->start_failed)
        return NO_RULE;
    if (facts->request.kind == MEMORY_OF_DEVICE && facts->total &&
        facts->request.bytes > facts->total)
        return MORE_THAN_ALL;
    return facts->request.kind == MEMORY_OF_HOST ? ON_HOST
           : facts->creates_context              ? FOR_CONTEXT
                                                 : ON_DEVICE;
}

static const char *what_needs_room(struct inquiry *inquiry, const struct facts *facts) {
    if (facts->request.earlier_pieces)
        return format(
            inquiry->arena, "a request of %s or more",
            format_bytes(inquiry->arena, facts->request.earlier_pieces + facts->request.bytes));
    if (facts->request.has_size)
        return format_bytes(inquiry->arena, facts->request.bytes);
    if (facts->creates_context)
        return "a new context, which takes hundreds of MiB,";
    if (facts->request.is_allocation)
        return "the array";
    return call_is(inquiry->call, CALL_LOADS_CODE)
               ? "the code being loaded"
               : format(inquiry->arena, "what %s needs", inquiry_call_name(inquiry));
}

/* Most of the GPU is held by many blocks that the failing line itself has allocated. */
static bool is_piling_up(struct inquiry *inquiry, const struct memory_state *state) {
    const struct holder *most = state->holders;
    struct place here = place_here(inquiry);
    return state->holder_count && most->blocks >= 16 && most->bytes > state->total / 2 &&
           here.has_frame && !here.python.file && !is_vendor_library(here.frame.object) &&
           equals(here.frame.object, most->place.frame.object) &&
           here.frame.offset == most->place.frame.offset &&
           (!most->place.caller.symbol || here.caller.offset == most->place.caller.offset);
}

static void describe_device(struct inquiry *inquiry, const struct facts *facts,
                            const struct memory_state *state, struct finding *finding) {
    const struct memory_request *request = &facts->request;
    uint64_t bytes = request->has_size ? request->bytes : GIB;
    bool should_fit = request->kind == MEMORY_MANAGED ||
                      (state->is_known && bytes + ALLOCATION_SLACK < state->free &&
                       (request->has_size || !request->is_allocation));
    const struct cache_share *cache = cache_in_the_way(inquiry, state);
    const char *what = what_needs_room(inquiry, facts);
    const char *free_bytes = format_bytes(finding->arena, state->free + request->earlier_pieces);
    if (state->is_known && !should_fit && is_piling_up(inquiry, state)) {
        finding_headline(
            finding, "%s does not fit: %" PRIu64 " earlier blocks from this line were never freed",
            what, state->holders->blocks);
        finding_fix(finding,
                    "free each block when it is no longer needed, or allocate one and reuse it");
        return;
    }
    if (!state->is_known)
        finding_headline(finding, "%s could not be allocated on this GPU", what);
    else if (should_fit)
        finding_headline(finding, "%s could not be allocated, although the GPU has %s free", what,
                         free_bytes);
    else if (cache && equals(cache->owner, "JAX") && cache->bytes > state->total / 2)
        finding_headline(finding, "%s does not fit beside the %s that JAX has reserved", what,
                         format_bytes(finding->arena, cache->bytes));
    else
        finding_headline(finding, "%s does not fit in the %s free on this GPU", what, free_bytes);
    if (should_fit)
        finding_fix(finding, "the cause is not known; suspect a pool's size limit, the host's "
                             "memory, or memory that was freed just now");
    else if (request->has_size && state->total && bytes > state->total)
        finding_fix(finding, "split the work: this is more than the GPU's whole memory");
    else
        fix_by_making_room(finding, inquiry, state);
}

static void describe(struct inquiry *inquiry, const struct facts *facts, int rule,
                     struct finding *finding) {
    struct memory_state state;
    memory_state(inquiry, &state);
    set_shortage(finding, rule == ON_HOST ? "host" : rule == FOR_CONTEXT ? "context" : "device");
    add_memory(finding, inquiry, &state);
    add_holders(finding, &state);
    /* Whoever filled the GPU is the cause, wherever that shows; but each library has its own
     * remedy. */
    if (rule == MORE_THAN_ALL)
        cause_at_place(finding, place_here(inquiry));
    else if (state.holder_count && state.held > state.total / 2)
        cause_at_place(finding, state.holders[0].place);
    finding_cause(finding, "%s",
                  finding->caller && is_vendor_library(finding->caller) ? file_name(finding->caller)
                                                                        : "");
    if (rule != ON_HOST) {
        describe_device(inquiry, facts, &state, finding);
        return;
    }
    finding_headline(finding, "%s of the host's memory could not be pinned",
                     format_bytes(finding->arena, facts->request.bytes));
    finding_fix(finding, "pin less at a time, or use ordinary memory; GPU memory is not the limit");
}

CHECK(out_of_memory, .diagnosis = DIAGNOSIS_OUT_OF_MEMORY, .codes = {CUDA_ERROR_OUT_OF_MEMORY},
      .stage = STAGE_PLAIN);
