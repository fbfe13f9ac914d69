/* Who is making the current call, and from where. For recorders, inside the guard. */
#pragma once

#include "api/call.h"
#include "record/resources/handles.h"

/* `api` is the wrapped call. Beneath a runtime, the runtime's call is recorded instead. */
struct origin origin_to_depth(int api, int depth);
static inline struct origin origin_here(int api) {
    return origin_to_depth(api, USUAL_SITE_DEPTH);
}
static inline struct origin origin_deep(int api) {
    return origin_to_depth(api, SITE_DEPTH);
}
/* The same, for a caller that knows its native stack already. */
struct origin origin_at(uint32_t native_site, int api);

struct destruction destruction_by(const struct call *call);

/* The current context's number, or 0. One that is not known yet is recorded as made at `origin`. */
uint32_t current_context_number(struct origin origin);
