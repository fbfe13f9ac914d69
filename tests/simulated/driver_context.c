/* Contexts, streams, events and launches. */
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
    *context = &gpus[device].primary;
    (*context)->alive = true;
    (*context)->retained++;
    return 0;
}

API(cuDevicePrimaryCtxReset_v2, (int device), (device)) {
    kill_owned_by(&gpus[device].primary);
    gpus[device].primary.alive = false;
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
    return check_context(current_context());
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
    return destroy(stream, STREAM);
}

API(cuStreamSynchronize, (struct object * stream), (stream)) {
    struct object *context;
    return context_of_stream(stream, &context);
}

API(cuStreamWaitEvent, (struct object * stream, struct object *event, unsigned flags),
    (stream, event, flags)) {
    TRY(check_handle(event, EVENT));
    return do_cuStreamSynchronize(stream);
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
    return 0;
}

API(cuEventRecord_ptsz, (struct object * event, struct object *stream), (event, stream)) {
    return do_cuEventRecord(event, stream);
}

API(cuEventSynchronize, (struct object * event), (event)) {
    return check_handle(event, EVENT);
}

/* Each recording is found unfinished once. */
API(cuEventQuery, (struct object * event), (event)) {
    TRY(check_handle(event, EVENT));
    return event->recorded && event->size++ == 0 ? CODE_NOT_READY : 0;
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

#define LAUNCH_PARAMETERS                                                                          \
    (struct object * function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,    \
     unsigned bz, unsigned shared, struct object *stream, void **arguments, void **extra)
#define LAUNCH_ARGUMENTS (function, gx, gy, gz, bx, by, bz, shared, stream, arguments, extra)

API(cuLaunchKernel, LAUNCH_PARAMETERS, LAUNCH_ARGUMENTS) {
    struct object *context;
    TRY(context_of_stream(stream, &context));
    if (!function || !function->alive ||
        (function->kind == FUNCTION && function->context != context))
        return CODE_INVALID_HANDLE;
    return gx && gy && gz && bx * by * bz <= 1024 ? 0 : CODE_INVALID_VALUE;
}

API(cuLaunchKernel_ptsz, LAUNCH_PARAMETERS, LAUNCH_ARGUMENTS) {
    return do_cuLaunchKernel LAUNCH_ARGUMENTS;
}

struct launch_config {
    unsigned grid[3], block[3], shared;
    struct object *stream;
};

API(cuLaunchKernelEx,
    (struct launch_config * c, struct object *function, void **arguments, void **extra),
    (c, function, arguments, extra)) {
    return do_cuLaunchKernel(function, c->grid[0], c->grid[1], c->grid[2], c->block[0], c->block[1],
                             c->block[2], c->shared, c->stream, arguments, extra);
}

API(cuLaunchCooperativeKernel,
    (struct object * function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
     unsigned bz, unsigned shared, struct object *stream, void **arguments),
    (function, gx, gy, gz, bx, by, bz, shared, stream, arguments)) {
    return do_cuLaunchKernel(function, gx, gy, gz, bx, by, bz, shared, stream, arguments, NULL);
}
