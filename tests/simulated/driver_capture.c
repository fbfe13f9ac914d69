/* Graph capture, one at a time. A graph only remembers whether it would fault. */
#include <pthread.h>

#include "driver.h"

static struct object *origin;
static pthread_t capturer;
static bool is_global, is_broken;

static int breaks_capture(int code) {
    is_broken = true;
    return code;
}

int use_stream(struct object *stream, int code) {
    if (!origin)
        return code;
    if ((uintptr_t)stream <= 1)
        return breaks_capture(CODE_CAPTURE_IMPLICIT);
    if ((uintptr_t)stream == 2 || !stream->capture)
        return code;
    stream->unjoined = stream != origin;
    return code ? breaks_capture(code) : is_broken ? CODE_CAPTURE_INVALIDATED : 0;
}

int check_no_capture(void) {
    bool forbidden = origin && (is_global || pthread_equal(capturer, pthread_self()));
    return forbidden ? breaks_capture(CODE_CAPTURE_UNSUPPORTED) : 0;
}

API(cuStreamBeginCapture_v2, (struct object * stream, int mode), (stream, mode)) {
    origin = stream->capture = stream;
    origin->fault = 0;
    capturer = pthread_self();
    is_global = mode == 0;
    is_broken = false;
    return 0;
}

API(cuStreamEndCapture, (struct object * stream, struct object **graph), (stream, graph)) {
    bool unjoined = false;
    for (struct object *object = all_objects; object; object = object->next) {
        unjoined |= object->unjoined;
        object->unjoined = false;
        object->capture = NULL;
    }
    origin = NULL;
    if (is_broken || unjoined)
        return is_broken ? CODE_CAPTURE_INVALIDATED : CODE_CAPTURE_UNJOINED;
    *graph = object_new(GRAPH, NULL);
    (*graph)->fault = stream->fault;
    return 0;
}

API(cuStreamIsCapturing, (struct object * stream, int *status), (stream, status)) {
    *status = (uintptr_t)stream > 2 && stream->capture ? 1 + is_broken : 0;
    return 0;
}

API(cuThreadExchangeStreamCaptureMode, (int *mode), (mode)) {
    return 0;
}

API(cuGraphInstantiateWithFlags,
    (struct object * *executable, struct object *graph, uint64_t flags),
    (executable, graph, flags)) {
    *executable = object_new(GRAPH, current_context());
    (*executable)->fault = graph->fault;
    return 0;
}

API(cuGraphLaunch, (struct object * graph, struct object *stream), (graph, stream)) {
    TRY(graph->context->fault);
    graph->context->fault = graph->fault;
    return 0;
}
