#include "diagnose/gather.h"

#include "base/api.h"
#include "base/codes.h"
#include "state/bindings.h"
#include "state/graveyard.h"
#include "state/start.h"
#include "system/driver_log.h"
#include "system/process.h"

static void gather_stack(struct arena *arena, const struct location *locations, int count,
                         struct stack *stack) {
    *stack = (struct stack){0};
    for (int i = 0; i < count && stack->count < (int)COUNT_OF(stack->frames); i++) {
        const struct object *object = objects_get(locations[i]);
        const char *path = object ? object->path : NULL;
        /* CUDA's own frames are never shown, so their files are not opened. */
        uint64_t identity = object && !is_cuda_library(path) ? object->identity : 0;
        stack->count +=
            symbolize(arena, path, identity, locations[i].offset, &stack->frames[stack->count],
                      (int)COUNT_OF(stack->frames) - stack->count);
    }
    stack_interpret(stack, arena);
}

struct place gather_place(struct arena *arena, struct origin origin) {
    if (!origin.thread)
        return (struct place){0};
    const struct location *locations;
    struct stack stack;
    int count = sites_get(origin.site, &locations);
    gather_stack(arena, locations, count, &stack);
    struct place place = {.thread = origin.thread};
    place.call = stack.call ? stack.call : api_public_name(arena, api_names[origin.api]);
    /* A launch may be what started CUDA. The frame after nvcc's stub is the kernel's host twin. */
    if (stack.first && stack.first + 1 < stack.count &&
        contains(stack.frames[stack.first - 1].symbol, "__device_stub_"))
        stack.first++;
    place.has_frame = stack_top(&stack) != NULL;
    if (place.has_frame)
        place.frame = *stack_top(&stack);
    return place;
}

static const struct gpu *gpu_of(const struct facts *facts, int device) {
    return device >= 0 && device < facts->gpu_count ? &facts->gpus[device] : NULL;
}

static struct context_facts describe(struct arena *arena, const struct facts *facts,
                                     struct context record) {
    if (!record.number)
        return (struct context_facts){0};
    return (struct context_facts){record, gpu_of(facts, record.device),
                                  gather_place(arena, record.created),
                                  gather_place(arena, record.destroyed)};
}

static void gather_contexts(struct arena *arena, struct facts *facts) {
    struct context records[COUNT_OF(facts->others)];
    word current = driver_current_context();
    facts->has_current_context = current != 0;
    if (current) {
        contexts_find_latest(current, &records[0]);
        facts->current = describe(arena, facts, records[0]);
        facts->gpu =
            facts->current.gpu ? facts->current.gpu : gpu_of(facts, driver_current_device());
        if (binding_current().context == current)
            facts->made_current = gather_place(arena, binding_current().origin);
        return;
    }
    if (binding_lost().context) {
        contexts_find_latest(binding_lost().context, &records[0]);
        facts->lost = describe(arena, facts, records[0]);
        facts->lost_at = gather_place(arena, binding_lost().origin);
    }
    facts->other_count = contexts_list_living(records, COUNT_OF(records));
    for (int i = 0; i < facts->other_count; i++)
        facts->others[i] = describe(arena, facts, records[i]);
}

static struct handle_facts gather_handle(struct arena *arena, const struct facts *facts,
                                         enum call_has argument, enum handle_kind kind,
                                         word value) {
    struct handle_facts handle = {.state = HANDLE_UNSEEN};
    struct grave grave;
    if (!(facts->arguments.has & argument)) {
        handle.state = HANDLE_ABSENT;
    } else if (value <= (kind == HANDLE_STREAM ? PER_THREAD_STREAM : 0)) {
        handle.state = HANDLE_NULL;
    } else if (handles_find(kind, value, arena, &handle.record)) {
        handle.state = HANDLE_LIVING;
    } else if (graveyard_find(kind, value, arena, &grave)) {
        handle.state = HANDLE_DEAD;
        handle.record = grave.handle;
        handle.death = grave.death.cause;
        handle.died = gather_place(arena, grave.death.origin);
    }
    handle.record.kind = (uint8_t)kind;
    struct context owner;
    /* A primary context is not among the handles: its address outlives it. */
    if (kind == HANDLE_CONTEXT && handle.state == HANDLE_UNSEEN)
        contexts_find_latest(value, &owner);
    else
        contexts_find(handle.record.context, &owner);
    handle.owner = describe(arena, facts, owner);
    handle.created = gather_place(arena, handle.record.created);
    return handle;
}

static void check_recorded(struct handle_facts *event) {
    event->never_recorded = event->state == HANDLE_LIVING &&
                            !(event->record.flags & HANDLE_TIMING_DISABLED) &&
                            driver_event_was_never_recorded(event->record.value);
}

static void gather_handles(struct arena *arena, struct facts *facts) {
    const struct call *call = &facts->arguments;
    facts->context = gather_handle(arena, facts, HAS_CONTEXT, HANDLE_CONTEXT, call->context);
    facts->stream = gather_handle(arena, facts, HAS_STREAM, HANDLE_STREAM, call->stream);
    facts->event = gather_handle(arena, facts, HAS_EVENT, HANDLE_EVENT, call->event);
    facts->end_event = gather_handle(arena, facts, HAS_END_EVENT, HANDLE_EVENT, call->end_event);
    facts->function = gather_handle(arena, facts, HAS_FUNCTION, HANDLE_FUNCTION, call->function);
    facts->module = gather_handle(arena, facts, HAS_MODULE, HANDLE_MODULE, call->module);
    if (call->has & HAS_END_EVENT && facts->code == CODE_INVALID_HANDLE) {
        check_recorded(&facts->event);
        check_recorded(&facts->end_event);
    }
    /* Work runs where its stream lives, and a module lives where it was loaded. */
    if (facts->stream.owner.gpu)
        facts->gpu = facts->stream.owner.gpu;
    else if (facts->module.owner.gpu)
        facts->gpu = facts->module.owner.gpu;
    else if (call->has & HAS_DEVICE && call->role != ROLE_ENABLE_PEER &&
             gpu_of(facts, call->device))
        facts->gpu = gpu_of(facts, call->device);
}

static void gather_call(struct arena *arena, const struct failure *failure, struct facts *facts) {
    struct location found[COUNT_OF(failure->addresses)];
    const struct location *locations = found;
    int depth = failure->at ? sites_get(failure->at->site, &locations) : failure->depth;
    for (int i = 0; !failure->at && i < depth; i++)
        found[i] = objects_locate(failure->addresses[i]);
    gather_stack(arena, locations, depth, &facts->stack);
    if (!failure->at)
        python_stack(arena, &facts->python);
    facts->moment = failure->moment;
    facts->code = failure->code;
    facts->dead_handle = failure->dead_handle;
    facts->thread = failure->thread;
    facts->earlier_place = gather_place(arena, failure->earlier);

    const struct call *outer = failure_outer(failure);
    facts->call = facts->stack.call ? facts->stack.call
                  : outer           ? api_public_name(arena, api_names[outer->api])
                                    : failure->name;
    if (!outer)
        return;
    facts->arguments = failure->driver ? *failure->driver : *outer;
    facts->arguments.host_symbol = outer->host_symbol;
    /* What the runtime passed to the driver lay on a stack that is gone by now. */
    facts->arguments.config = outer->config;
    facts->arguments.parameters = outer->parameters;
    if (outer != failure->driver && outer->role == ROLE_LAUNCH) {
        facts->arguments.grid = outer->grid;
        facts->arguments.block = outer->block;
        facts->arguments.shared = outer->shared;
    }
    facts->symbol_is_variable =
        outer->role == ROLE_VARIABLE || facts->arguments.role == ROLE_VARIABLE;
    facts->driver_call = failure->driver ? api_names[failure->driver->api] : NULL;
    facts->runtime_call = failure->runtime ? api_names[outer->api] : NULL;
}

static void gather_surroundings(struct arena *arena, struct facts *facts) {
    facts->command = process_command(arena);
    facts->driver_version = driver_version();
    facts->driver_release = libcuda_release(arena, driver_path(arena));
    facts->init_was_called = start_get() != NULL;
    facts->initialized = facts->init_was_called && driver_is_initialized();
    facts->force_jit_variable = process_force_jit_variable();
    facts->disable_jit_variable = process_disable_jit_variable();
    if (facts->initialized) {
        facts->gpu_count = driver_gpus(&facts->gpus);
        facts->loads_eagerly = driver_loads_eagerly();
        gather_contexts(arena, facts);
    }
}

void gather(struct arena *arena, const struct failure *failure, struct facts *facts) {
    /* First, before our own questions add to it. */
    facts->driver_log = failure->at ? NULL : driver_log_recent(arena);
    gather_call(arena, failure, facts);
    gather_surroundings(arena, facts);
    gather_handles(arena, facts);
    gather_start(arena, facts);
    if (facts->moment == MOMENT_STALE_CHECK || facts->moment == MOMENT_PROFILER)
        return;
    gather_memory(arena, facts);
    gather_launch(facts);
    gather_fault(arena, failure, facts);
    gather_capture(arena, facts);
    gather_image(arena, facts);
    stack_skip_kernel_stub(&facts->stack, arena, facts->symbol);
}

void facts_release(struct facts *facts) {
    symbols_free(&facts->image.symbols);
}
