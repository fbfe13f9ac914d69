/* Contexts: their births and deaths, and which one each thread has current. */
#include "hook/failure.h"
#include "hook/fault.h"
#include "hook/guard.h"
#include "hook/record.h"
#include "report/report.h"
#include "state/bindings.h"
#include "state/captures.h"
#include "state/contexts.h"
#include "state/graveyard.h"
#include "state/launches.h"
#include "system/driver.h"

static struct origin add_context(const struct call *call, enum context_kind kind) {
    struct origin origin = origin_of(call);
    word context = result_of(call);
    uint32_t number = contexts_add(context, call->device, kind, origin);
    report_rank(call->device);
    /* A primary context is no handle that can go stale: its address outlives a reset. */
    if (kind == CONTEXT_PRIMARY)
        graveyard_forget(HANDLE_CONTEXT, context);
    else
        handles_add((struct handle){
            .kind = HANDLE_CONTEXT, .value = context, .context = number, .created = origin});
    return origin;
}

void context_created(const struct call *call) {
    binding_push(result_of(call), add_context(call, CONTEXT_CREATED));
}

void green_context_created(const struct call *call) {
    add_context(call, CONTEXT_GREEN);
}

void primary_retained(const struct call *call) {
    /* Libraries retain it again and again, and only the first time says anything. */
    if (!contexts_living_primary(call->device))
        add_context(call, CONTEXT_PRIMARY);
    notice_private_load(call);
}

/* Afterwards the handle may already be another context's. */
void note_context(struct call *call) {
    struct guard guard;
    note_time(call);
    if (!guard_enter(&guard))
        return;
    call->context_number = call->has & HAS_CONTEXT ? contexts_living_number(call->context)
                                                   : contexts_living_primary(call->device);
    guard_leave(&guard);
}

static void end_context(const struct call *call, struct death death, bool with_handles) {
    if (!call->context_number)
        return;
    struct context context;
    contexts_find(call->context_number, &context);
    contexts_mark_dead(call->context_number, death.origin);
    launches_proved(ALL_STREAMS, context.handle, launches_next_epoch());
    forget_fault(context.device);
    captures_end_in(call->context_number);
    death.cause = DEATH_WITH_CONTEXT;
    if (with_handles)
        handles_kill_owned_by(call->context_number, &death);
}

void context_destroyed(const struct call *call) {
    struct death death = death_by(call, DEATH_DESTROYED);
    struct context context;
    contexts_find(call->context_number, &context);
    handles_kill(HANDLE_CONTEXT, call->context, &death);
    /* What a green context's streams and memory become is the primary context's business. */
    end_context(call, death, context.kind != CONTEXT_GREEN);
    if (binding_current().context == call->context)
        binding_pop(death.origin);
}

/* The context is destroyed if that was its last user, which cannot be seen. */
void context_detached(const struct call *call) {
    handles_forget(HANDLE_CONTEXT, call->context, handles_clock());
}

void primary_reset(const struct call *call) {
    end_context(call, death_by(call, DEATH_DESTROYED), true);
}

void primary_released(const struct call *call) {
    if (driver_primary_context_is_gone(call->device))
        primary_reset(call);
}

void context_set(const struct call *call) {
    binding_set(call->context, origin_of(call));
}

void peer_enabled(const struct call *call) {
    contexts_add_peer(driver_current_device(),
                      contexts_device(contexts_living_number(call->context)));
}

void context_pushed(const struct call *call) {
    binding_push(call->context, origin_of(call));
}

void context_popped(const struct call *call) {
    binding_pop(binding_is_last() ? origin_of(call) : (struct origin){0});
    notice_private_load(call);
}
