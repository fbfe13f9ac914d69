/* Contexts: their creation and destruction, and which one each thread has current. */
#include "base/ring.h"
#include "record/recorders/origin.h"
#include "record/recorders/recorders.h"
#include "record/resources/bindings.h"
#include "record/resources/blocks.h"
#include "record/resources/contexts.h"
#include "record/resources/destroyed_handles.h"
#include "record/work/captures.h"
#include "record/work/launches.h"
#include "system/driver/driver.h"
#include "system/driver/notifiers.h"

static struct origin add_context(const struct call *call, enum context_kind kind) {
    struct origin origin = origin_here(call->api);
    word context = call_result(call);
    uint32_t number = contexts_add(context, call_int(call, ARG_DEVICE), kind, origin);
    notifiers_assign(call_int(call, ARG_DEVICE));
    /* A primary context is not a handle that can go stale: its address outlives a reset. */
    if (kind == CONTEXT_PRIMARY)
        destroyed_forget(HANDLE_CONTEXT, context);
    else
        handles_add((struct handle){
            .kind = HANDLE_CONTEXT, .value = context, .context = number, .created = origin});
    return origin;
}

void context_created(const struct call *call) {
    binding_push(call_result(call), add_context(call, CONTEXT_CREATED));
}

void green_context_created(const struct call *call) {
    add_context(call, CONTEXT_GREEN);
}

void primary_retained(const struct call *call) {
    /* Libraries retain it again and again, and only the first time says anything. */
    if (!contexts_living_primary(call_int(call, ARG_DEVICE)))
        add_context(call, CONTEXT_PRIMARY);
}

static void end_context(const struct call *call, struct destruction destruction,
                        bool with_handles) {
    if (!call->context_number)
        return;
    struct context context;
    contexts_find(call->context_number, &context);
    contexts_mark_dead(call->context_number, destruction.origin);
    queues_prove(ALL_STREAMS, context.handle, queues_next_epoch());
    ring_period++; /* so that its launches are new ones */
    captures_end_in(call->context_number);
    destruction.cause = DESTROYED_WITH_CONTEXT;
    if (!with_handles)
        return;
    handles_destroy_owned_by(call->context_number, &destruction);
    blocks_free_owned_by(call->context_number, &destruction);
}

void context_destroyed(const struct call *call) {
    struct destruction destruction = destruction_by(call);
    struct context context;
    contexts_find(call->context_number, &context);
    handles_destroy(HANDLE_CONTEXT, call_word(call, ARG_CONTEXT), &destruction);
    /* A green context's streams and memory may live on in the primary context. */
    end_context(call, destruction, context.kind != CONTEXT_GREEN);
    if (binding_current().context == call_word(call, ARG_CONTEXT))
        binding_pop(destruction.origin);
}

/* The context is destroyed if that was its last user, which cannot be seen. */
void context_detached(const struct call *call) {
    handles_forget(HANDLE_CONTEXT, call_word(call, ARG_CONTEXT), handles_clock());
}

void primary_reset(const struct call *call) {
    end_context(call, destruction_by(call), true);
}

void primary_released(const struct call *call) {
    unsigned flags;
    int is_active = 1;
    if (!DRIVER_ASK(cuDevicePrimaryCtxGetState, call_int(call, ARG_DEVICE), &flags, &is_active) &&
        !is_active)
        primary_reset(call);
}

void context_set(const struct call *call) {
    binding_set(call_word(call, ARG_CONTEXT), origin_here(call->api));
}

void peer_enabled(const struct call *call) {
    contexts_add_peer(driver_current_device(),
                      contexts_device(contexts_living_number(call_word(call, ARG_CONTEXT))));
}

void context_pushed(const struct call *call) {
    binding_push(call_word(call, ARG_CONTEXT), origin_here(call->api));
}

void context_popped(const struct call *call) {
    binding_pop(binding_is_last() ? origin_here(call->api) : (struct origin){0});
}
