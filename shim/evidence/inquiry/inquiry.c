#include "evidence/inquiry/inquiry.h"

#include "api/arguments.h"
#include "evidence/places/python_lines.h"
#include "record/resources/contexts.h"
#include "record/resources/destroyed_handles.h"
#include "record/resources/handles.h"
#include "record/resources/start.h"
#include "system/driver/driver_log.h"

static const struct gpu *gpu_of_owner(enum handle_kind kind, word value) {
    struct destroyed_handle found;
    bool is_known = value && (handles_find(kind, value, NULL, &found.handle) ||
                              destroyed_find(kind, value, NULL, &found));
    return is_known ? driver_gpu(contexts_device(found.handle.context)) : NULL;
}

/* Work runs where its stream lives, a module lives where it was loaded, and cuMemCreate's memory
 * lies where it is told to, whichever device is current. */
static const struct gpu *gpu_concerned(const struct call *call) {
    const CUmemAllocationProp *asked = STRUCT_ARGUMENT(call, CUmemAllocationProp);
    const struct gpu *gpu = gpu_of_owner(HANDLE_STREAM, call_word(call, ARG_STREAM));
    struct context current;
    if (!gpu)
        gpu = gpu_of_owner(HANDLE_MODULE, call_word(call, ARG_MODULE));
    if (!gpu && call_has(call, ARG_DEVICE) && !call_is(call, CALL_ENABLES_PEER))
        gpu = driver_gpu(call_int(call, ARG_DEVICE));
    if (asked && asked->location.type == CU_MEM_LOCATION_TYPE_DEVICE)
        gpu = driver_gpu(asked->location.id);
    word context = gpu ? 0 : driver_current_context();
    if (context && contexts_find_latest(context, &current))
        gpu = driver_gpu(current.device);
    return gpu || !context ? gpu : driver_gpu(driver_current_device());
}

void inquiry_start(struct inquiry *inquiry, struct arena *arena, const struct event *event) {
    inquiry->arena = arena;
    inquiry->event = event;
    inquiry->code = event->code;
    inquiry->call = event_inner(event);
    /* First, before our own questions add to it. */
    inquiry->driver_log = event->at ? NULL : driver_log_recent(arena);
    inquiry->driver_reason = event->at ? NULL : driver_log_reason(arena);
    inquiry->cuda_works = start_get() && driver_is_initialized();
    inquiry->start_failed =
        event->library == LIBRARY_CUDA && !inquiry->cuda_works &&
        (code_concerns_start(event->code) || event->code == CUDA_ERROR_OUT_OF_MEMORY);
    inquiry->gpu = event->gpu            ? event->gpu
                   : inquiry->cuda_works ? gpu_concerned(inquiry->call)
                                         : NULL;
    inquiry->earlier = NULL;
    inquiry->is_held = inquiry->has_stack = inquiry->has_code = inquiry->has_hardware = false;
}

void inquiry_end(struct inquiry *inquiry) {
    if (inquiry->has_code)
        symbols_free(&inquiry->gpu_code.symbols);
}

struct stack *inquiry_stack(struct inquiry *inquiry) {
    const struct event *event = inquiry->event;
    struct location locations[COUNT_OF(event->addresses)];
    if (inquiry->has_stack)
        return &inquiry->stack;
    inquiry->has_stack = true;
    if (event->at) {
        stack_of_site(inquiry->arena, event->at->site, &inquiry->stack);
        return &inquiry->stack;
    }
    for (int i = 0; i < event->depth; i++)
        locations[i] = objects_locate(event->addresses[i]);
    stack_of_locations(inquiry->arena, locations, event->depth, &inquiry->stack);
    return &inquiry->stack;
}

const struct hardware *inquiry_hardware(struct inquiry *inquiry) {
    if (!inquiry->has_hardware)
        inquiry->hardware = hardware_ask(inquiry->gpu, code_is_kernel_fault(inquiry->code));
    inquiry->has_hardware = true;
    inquiry->gpu = inquiry->hardware.gpu;
    return &inquiry->hardware;
}

const char *inquiry_call_name(struct inquiry *inquiry) {
    const struct call *outer = event_outer(inquiry->event);
    return inquiry_stack(inquiry)->call ? inquiry_stack(inquiry)->call
           : outer                      ? api_public_name(inquiry->arena, api_names[outer->api])
                                        : inquiry->event->name;
}

bool inquiry_is(struct inquiry *inquiry, enum call_trait trait) {
    return call_is(inquiry->call, trait) || call_is(inquiry->event->runtime, trait) ||
           api_is(inquiry_stack(inquiry)->api, trait);
}

bool inquiry_uses_runtime(struct inquiry *inquiry) {
    return inquiry->event->runtime || inquiry_stack(inquiry)->call;
}

const char *in_callers_api(struct inquiry *inquiry, const char *runtime, const char *driver) {
    return inquiry_uses_runtime(inquiry) ? runtime : driver;
}

struct place place_here(struct inquiry *inquiry) {
    const struct frame *top = stack_top(inquiry_stack(inquiry));
    struct place place = {inquiry_call_name(inquiry), inquiry_stack(inquiry)->api, top != NULL,
                          .thread = inquiry->event->thread};
    struct python_stack python;
    python_stack_here(inquiry->arena, &python);
    if (top)
        place.frame = *top;
    if (python.count)
        place.python = *python_users_frame(&python);
    const struct frame *caller =
        python.count ? NULL : stack_telling_caller(inquiry_stack(inquiry), inquiry->arena);
    place.caller = caller ? *caller : place.caller;
    return place;
}

/* In a stripped program the first frames are the same for every caller. */
void cause_at_call(struct finding *finding, struct inquiry *inquiry) {
    const struct stack *stack = inquiry_stack(inquiry);
    for (int i = stack->first; i < MIN(stack->first + 6, stack->count); i++) {
        cause_at_frame(finding, &stack->frames[i]);
        if (stack->frames[i].symbol)
            break;
    }
}

void add_earlier(struct finding *finding, const struct inquiry *inquiry) {
    if (inquiry->earlier)
        finding_add(finding, "earlier", value_text(finding->arena, inquiry->earlier), "earlier",
                    "%s", inquiry->earlier);
}
