/* Contexts, streams and events. */
#include "driver.h"

static __thread struct object *stack[16];
static __thread int depth;

struct object *current_context(void) {
    return depth ? stack[depth - 1] : NULL;
}

int check_context(const struct object *context) {
    if (!context) {
        driver_log("No CUDA context is current to the calling thread");
        return CODE_INVALID_CONTEXT;
    }
    return context->alive ? 0 : CODE_CONTEXT_DESTROYED;
}

static int check_handle(const struct object *handle, enum kind kind) {
    if (!handle || handle->kind != kind)
        return CODE_INVALID_HANDLE;
    return handle->alive ? 0 : CODE_CONTEXT_DESTROYED;
}

int context_of_stream(struct object *stream, struct object **context) {
    bool is_default = (uintptr_t)stream <= 2;
    if (!is_default)
        TRY(check_handle(stream, STREAM));
    *context = is_default ? current_context() : stream->context;
    return check_context(*context);
}

static int create_context(struct object **context, int device) {
    if (device < 0 || device >= gpu_count)
        return CODE_INVALID_DEVICE;
    *context = stack[depth++] = object_new(CONTEXT, NULL);
    (*context)->device = device;
    open_debugger_session(*context);
    return 0;
}

API(cuCtxCreate_v2, (struct object * *context, unsigned flags, int device),
    (context, flags, device)) {
    return create_context(context, device);
}

API(cuCtxCreate_v3, (struct object * *context, void *list, int count, unsigned flags, int device),
    (context, list, count, flags, device)) {
    return create_context(context, device);
}

API(cuCtxCreate_v4, (struct object * *context, void *parameters, unsigned flags, int device),
    (context, parameters, flags, device)) {
    return create_context(context, device);
}

API(cuCtxDestroy_v2, (struct object * context), (context)) {
    TRY(check_context(context));
    kill_owned_by(context);
    object_kill(context);
    depth -= current_context() == context;
    return 0;
}

API(cuDevicePrimaryCtxRetain, (struct object * *context, int device), (context, device)) {
    if (device < 0 || device >= gpu_count)
        return CODE_INVALID_DEVICE;
    TRY(setting("SIM_CONTEXT"));
    if (!gpus[device].primary.alive && free_memory(device) < 500 * MIB)
        return CODE_OUT_OF_MEMORY;
    *context = &gpus[device].primary;
    (*context)->device = device;
    if (!(*context)->alive)
        open_debugger_session(*context);
    (*context)->alive = true;
    (*context)->retained++;
    return 0;
}

API(cuDevicePrimaryCtxReset_v2, (int device), (device)) {
    kill_owned_by(&gpus[device].primary);
    gpus[device].primary.alive = false;
    gpus[device].primary.fault = 0;
    return 0;
}

API(cuDevicePrimaryCtxRelease_v2, (int device), (device)) {
    return --gpus[device].primary.retained ? 0 : do_cuDevicePrimaryCtxReset_v2(device);
}

API(cuDevicePrimaryCtxGetState, (int device, unsigned *flags, int *active),
    (device, flags, active)) {
    *flags = 0;
    *active = gpus[device].primary.alive;
    return 0;
}

API(cuCtxGetCurrent, (struct object * *context), (context)) {
    *context = current_context();
    return 0;
}

API(cuCtxPushCurrent_v2, (struct object * context), (context)) {
    stack[depth++] = context;
    return 0;
}

API(cuCtxPopCurrent_v2, (struct object * *context), (context)) {
    if (!depth)
        return CODE_INVALID_CONTEXT;
    if (context)
        *context = current_context();
    depth--;
    return 0;
}

API(cuCtxSetCurrent, (struct object * context), (context)) {
    depth -= depth > 0;
    return context ? do_cuCtxPushCurrent_v2(context) : 0;
}

API(cuCtxGetDevice_v2, (int *device, struct object *context), (device, context)) {
    context = context ? context : current_context();
    if (!context)
        return check_context(context);
    *device = context->device;
    return 0;
}

API(cuCtxGetDevice, (int *device), (device)) {
    return do_cuCtxGetDevice_v2(device, NULL);
}

API(cuCtxSynchronize, (void), ()) {
    TRY(check_context(current_context()));
    return wait_for(current_context(), ANY_STREAM);
}

static int create(struct object **handle, enum kind kind, unsigned flags, unsigned known_flags) {
    TRY(check_context(current_context()));
    if (!handle || flags & ~known_flags)
        return CODE_INVALID_VALUE;
    *handle = object_new(kind, current_context());
    (*handle)->flags = flags;
    return 0;
}

static int destroy(struct object *handle, enum kind kind) {
    TRY(check_handle(handle, kind));
    object_kill(handle);
    return 0;
}

API(cuStreamCreate, (struct object * *stream, unsigned flags), (stream, flags)) {
    return create(stream, STREAM, flags, 1);
}

API(cuStreamDestroy_v2, (struct object * stream), (stream)) {
    forget_stream(stream);
    return destroy(stream, STREAM);
}

API(cuStreamSynchronize, (struct object * stream), (stream)) {
    struct object *context;
    TRY(context_of_stream(stream, &context));
    return (uintptr_t)stream > 2 && stream->capture ? use_stream(stream, CODE_CAPTURE_UNSUPPORTED)
                                                    : wait_for(context, stream);
}

API(cuStreamWaitEvent, (struct object * stream, struct object *event, unsigned flags),
    (stream, event, flags)) {
    struct object *context;
    TRY(check_handle(event, EVENT));
    TRY(context_of_stream(stream, &context));
    queue_event_wait(context, stream, event);
    if ((uintptr_t)stream <= 2)
        return 0;
    if (stream->capture && !event->capture)
        return use_stream(stream, CODE_CAPTURE_ISOLATION);
    stream->capture = event->capture;
    if (event->capture)
        event->parent->unjoined = false;
    return 0;
}

API(cuEventCreate, (struct object * *event, unsigned flags), (event, flags)) {
    return create(event, EVENT, flags, 7);
}

API(cuEventDestroy_v2, (struct object * event), (event)) {
    return destroy(event, EVENT);
}

API(cuEventRecord, (struct object * event, struct object *stream), (event, stream)) {
    struct object *context;
    TRY(check_handle(event, EVENT));
    TRY(context_of_stream(stream, &context));
    if (context != event->context)
        return CODE_INVALID_HANDLE;
    event->recorded = true;
    event->nodes = stream;
    event->work_number = work_so_far();
    event->capture = (uintptr_t)stream > 2 ? stream->capture : NULL;
    event->parent = event->capture ? stream : NULL;
    return 0;
}

API(cuEventRecord_ptsz, (struct object * event, struct object *stream), (event, stream)) {
    return do_cuEventRecord(event, stream);
}

API(cuEventSynchronize, (struct object * event), (event)) {
    TRY(check_handle(event, EVENT));
    if (!event->recorded)
        return 0;
    await_work(event->context, event->nodes, event->work_number);
    return meet_fault(event->context, event->nodes);
}

/* While nothing takes time, an event is still found unfinished once. */
API(cuEventQuery, (struct object * event), (event)) {
    TRY(check_handle(event, EVENT));
    TRY(event->context->fault);
    bool is_unfinished = is_busy(event->context, ANY_STREAM, work_so_far())
                             ? is_busy(event->context, event->nodes, event->work_number)
                             : event->size++ == 0;
    return event->recorded && is_unfinished ? CODE_NOT_READY : do_cuEventSynchronize(event);
}

API(cuEventElapsedTime, (float *time, struct object *start, struct object *end),
    (time, start, end)) {
    TRY(check_handle(start, EVENT));
    TRY(check_handle(end, EVENT));
    if (start->context != end->context || !start->recorded || !end->recorded ||
        (start->flags | end->flags) & 2)
        return CODE_INVALID_HANDLE;
    *time = 0;
    return 0;
}

API(cuEventElapsedTime_v2, (float *time, struct object *start, struct object *end),
    (time, start, end)) {
    return do_cuEventElapsedTime(time, start, end);
}

API(cuCtxEnablePeerAccess, (struct object * peer, unsigned flags), (peer, flags)) {
    TRY(check_context(current_context()));
    return CODE_PEER_UNSUPPORTED;
}
