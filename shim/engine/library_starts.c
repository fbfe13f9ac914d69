#include "engine/library_starts.h"

#include "engine/investigate.h"
#include "engine/workspace.h"
#include "evidence/library_mix.h"
#include "report/sink.h"

struct search {
    const void *function;
    bool has_found_mix;
};

static void look_for_mix(struct workspace *workspace) {
    struct search *search = workspace->context;
    search->has_found_mix =
        mix_of_parts_in_use(&workspace->arena, LIBRARY_CUBLAS, search->function).kind;
}

void library_started(const struct call *call, const void *function) {
    static _Atomic(const void *) last_examined;
    struct search search = {function, false};
    if (api_library(call->api) != LIBRARY_CUBLAS || !sink_wants_json() ||
        atomic_exchange(&last_examined, function) == function)
        return;
    workspace_run(look_for_mix, &search);
    if (search.has_found_mix)
        investigate_afresh(&(struct event){.kind = EVENT_MIX_STARTED,
                                           .library = LIBRARY_CUBLAS,
                                           .code = NO_CODE,
                                           .library_call = &(struct call){.api = call->api},
                                           .function = function});
}
