#include "intercept/routes/library_route.h"

#include "base/readable.h"
#include "base/relaxed.h"
#include "engine/causes/fates.h"
#include "engine/failed_calls.h"
#include "engine/guard.h"
#include "intercept/calls/library_failures.h"
#include "intercept/calls/results.h"
#include "intercept/hangs/nccl_calls.h"
#include "intercept/hangs/pending_calls.h"
#include "record/places/thread.h"
#include "record/work/good_calls.h"
#include "report/output/settings.h"
#include "system/loader/library_messages.h"
#include "system/loader/loaded.h"
#include "system/loader/vendors.h"

enum {
#ifdef __x86_64__
    REGISTER_WORDS = 6,
    RETURN_ADDRESS_IS_ON_STACK = 1,
    UNIQUE_ID_WORDS = 16, /* NCCL's id is copied onto the stack, and takes no register */
#else
    REGISTER_WORDS = 8,
    RETURN_ADDRESS_IS_ON_STACK = 0,
    UNIQUE_ID_WORDS = 0,
#endif
    UNIQUE_ID_INDEX = 2,
    /* For another release's extra arguments. The caller's own frame is at least this large. */
    SPARE_WORDS = 2,
};

_Static_assert(sizeof(struct library_route) == 1 << LIBRARY_ROUTE_SHIFT &&
                   offsetof(struct library_route, slot) == LIBRARY_ROUTE_SLOT &&
                   offsetof(struct library_route, stack_words) == LIBRARY_ROUTE_STACK_WORDS &&
                   offsetof(struct library_route, is_announced) == LIBRARY_ROUTE_IS_ANNOUNCED,
               "as the thunks read it");

struct library_route library_routes[LIBRARY_THUNK_COUNT];
static atomic_int routes_taken;

static void *thunk_of(const struct library_route *route) {
    return (void *)(library_thunks + (route - library_routes) * LIBRARY_THUNK_SIZE);
}

static bool is_announced(int api) {
    return api_is(api, CALL_INVOLVES_RANKS) && watches_for_hangs();
}

static bool always_needs_attention(int api) {
    return api_is(api, CALL_GIVES_LATE_ERROR) || api_is(api, CALL_GIVES_LAST_ERROR) ||
           is_announced(api);
}

/* One whose caller has been unloaded. Only a route with a slot has just the one caller. */
static struct library_route *abandoned_route(int api) {
    for (struct library_route *route = library_routes; route < library_routes + LIBRARY_THUNK_COUNT;
         route++) {
        void *held;
        if (route->api == api && route->slot &&
            (!readable_copy_racing(&held, route->slot, sizeof held) || held != thunk_of(route)))
            return route;
    }
    return NULL;
}

void *library_thunk_for(int api, void *target, void **unbound_slot) {
    int taken = MIN(routes_taken, LIBRARY_THUNK_COUNT);
    for (int i = 0; !unbound_slot && i < taken; i++)
        if (library_routes[i].target == target && library_routes[i].api == api &&
            !library_routes[i].slot)
            return thunk_of(&library_routes[i]);
    struct library_route *route =
        taken < LIBRARY_THUNK_COUNT && (taken = routes_taken++) < LIBRARY_THUNK_COUNT
            ? &library_routes[taken]
            : abandoned_route(api);
    if (!route)
        return NULL;
    int words = MAX(api_word_count(api) - REGISTER_WORDS, 0) +
                (api_is(api, CALL_TAKES_UNIQUE_ID) ? UNIQUE_ID_WORDS : 0);
    route->api = (uint16_t)api;
    route->stack_words = (uint32_t)(words + SPARE_WORDS) & ~1U;
    route->slot = (_Atomic(void *) *)unbound_slot;
    route->is_unbound = unbound_slot;
    route->is_announced = is_announced(api);
    route->is_compared = api_library(api) != LIBRARY_NCCL && !api_is(api, CALL_PLANS) &&
                         api_word_count(api) > 4 && api_word_count(api) <= MOST_GOOD_WORDS;
    route->compared_words = (uint8_t)words;
    route->needs_attention = unbound_slot || always_needs_attention(api);
    route->target = target;
    return thunk_of(route);
}

void *library_thunk_for_lookup(int api, void *address) {
    struct loaded_segment holder;
    bool is_wanted = settings()->level != LEVEL_OFF && loaded_find((uintptr_t)address, &holder) &&
                     is_watched_library(holder.name);
    return is_wanted ? library_thunk_for(api, address, NULL) : NULL;
}

/* The loader has just replaced the thunk with the real function. */
static void take_slot_back(struct library_route *route) {
    void *bound = *route->slot;
    if (is_library_thunk(bound))
        return;
    route->target = bound;
    route->is_unbound = false;
    route->needs_attention = always_needs_attention(route->api);
    *route->slot = thunk_of(route);
}

static void collect_words(int api, const word *registers, const word *stack, word *words) {
    bool lacks_id = UNIQUE_ID_WORDS > 0 && api_is(api, CALL_TAKES_UNIQUE_ID);
    for (int i = 0, taken = 0, count = api_word_count(api); i < count; i++) {
        if (lacks_id && i == UNIQUE_ID_INDEX)
            words[i] = (word)stack;
        else if (taken++ < REGISTER_WORDS)
            words[i] = registers[taken - 1];
        else
            words[i] = stack[taken - 1 - REGISTER_WORDS];
    }
}

/* The stack arguments of the thunk whose call the watcher knows of. */
static THREAD_LOCAL const word *pending_stack;

void library_calling(struct library_route *route, const word *registers, const word *stack) {
    word words[API_MOST_WORDS];
    struct call call = {.api = route->api, .words = words};
    struct guard guard;
    if (!guard_enter(&guard))
        return;
    collect_words(call.api, registers, stack, words);
    word stream = 0;
    struct origin origin = nccl_call_begins(&call, route->target, &stream);
    guard_leave(&guard);
    if (origin.thread && pending_begin_library(origin, stream))
        pending_stack = stack;
}

static void announce_return(const struct library_route *route, int status, const word *registers,
                            const word *stack) {
    word words[API_MOST_WORDS];
    struct guard guard;
    if (pending_stack == stack) {
        pending_stack = NULL;
        pending_end_library(status);
    }
    if (!nccl_return_matters(route->api) || !guard_enter(&guard))
        return;
    collect_words(route->api, registers, stack, words);
    nccl_call_returned(&(struct call){.api = route->api, .words = words}, route->target, status);
    guard_leave(&guard);
}

/* The address of the arguments on the stack differs between threads, and between most callers. */
static inline uint64_t place_of_call(const struct library_route *route, const word *stack) {
    word caller = RETURN_ADDRESS_IS_ON_STACK ? stack[-1] : 0;
    return ((word)stack + (word)route * 31 + (caller << 16)) * 0x9e3779b97f4a7c15U;
}

static inline void keep_good_call(const struct library_route *route, const word *registers,
                                  const word *stack) {
    uint64_t place = place_of_call(route, stack);
    struct good_call *kept = good_calls_at(place);
    SET_RELAXED(kept->place, 0);
    memcpy((word *)kept->words, registers, REGISTER_WORDS * sizeof(word));
    memcpy((word *)kept->words + REGISTER_WORDS, stack, route->compared_words * sizeof(word));
    atomic_store_explicit(&kept->place, place, memory_order_release);
}

static NOINLINE COLD void attend(struct library_route *route, int status, const word *registers,
                                 const word *stack, uint32_t failures_before) {
    word words[API_MOST_WORDS];
    struct call call = {.api = route->api, .words = words};
    struct guard guard;
    if (failure_taker) {
        collect_words(call.api, registers, stack, words);
        failure_taker(&call);
    }
    if (route->is_unbound)
        take_slot_back(route);
    if (route->is_announced)
        announce_return(route, status, registers, stack);
    if (api_is(call.api, CALL_GIVES_LAST_ERROR)) {
        library_message_hand_back((char *)registers[0], registers[1]);
        return;
    }
    if (!status && api_is(call.api, CALL_GIVES_LATE_ERROR))
        status = *(const int *)registers[1];
    if (!(status || this_thread.awaits_work) || !guard_enter(&guard))
        return;
    collect_words(call.api, registers, stack, words);
    if (status)
        library_call_failed(&call, status, route->target, failures_before,
                            place_of_call(route, stack));
    else if (this_thread.awaits_work)
        retry_succeeded(&call);
    guard_leave(&guard);
}

HOT void library_returned(struct library_route *route, int status, const word *registers,
                          const word *stack, uint32_t failures_before) {
    if (route->is_compared && LIKELY(!status))
        keep_good_call(route, registers, stack);
    if (UNLIKELY(status || atomic_load_explicit(&route->needs_attention, memory_order_relaxed) ||
                 this_thread.awaits_work))
        attend(route, status, registers, stack, failures_before);
}
