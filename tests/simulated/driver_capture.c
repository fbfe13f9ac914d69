/* Graph capture, one at a time. A graph is a list of kernels. */
#include <pthread.h>

#include "driver.h"

static struct object *origin, *graph_being_made;
static uint64_t capture_id;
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
    origin->nodes = NULL;
    graph_being_made = object_new(GRAPH, NULL);
    capture_id++;
    capturer = pthread_self();
    is_global = mode == 0;
    is_broken = false;
    return 0;
}

API(cuStreamBeginRecaptureToGraph, (struct object * stream, int mode), (stream, mode)) {
    return do_cuStreamBeginCapture_v2(stream, mode);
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
    *graph = graph_being_made;
    (*graph)->nodes = stream->nodes;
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
    (*executable)->nodes = graph->nodes;
    return 0;
}

API(cuGraphLaunch, (struct object * graph, struct object *stream), (graph, stream)) {
    TRY(graph->context->fault);
    for (struct object *node = graph->nodes; node; node = node->nodes)
        run_kernel(graph->context, stream, node->parent, node->arguments);
    return 0;
}

static struct object *last_node;

void capture_kernel(struct object *capture, struct object *function, void **arguments) {
    struct object *node = object_new(NODE, NULL);
    const size_t *sizes = function->needs.parameter_sizes;
    node->parent = function;
    node->arguments = calloc(8, sizeof(void *));
    for (int i = 0; i < 8 && sizes[i]; i++)
        node->arguments[i] = memcpy(malloc(sizes[i]), arguments[i], sizes[i]);
    /* It is PTX, whose parameters are not read. */
    if (contains(function->data, "ncclDevKernel"))
        node->arguments[0] = memcpy(malloc(sizeof(word)), arguments[0], sizeof(word));
    *(capture->nodes ? &last_node->nodes : &capture->nodes) = node;
    last_node = node;
}

API(cuStreamGetCaptureInfo_v2,
    (void *stream, int *status, uint64_t *id, struct object **graph, struct object ***nodes,
     size_t *count),
    (stream, status, id, graph, nodes, count)) {
    *id = capture_id;
    *graph = graph_being_made;
    *nodes = &last_node;
    *count = last_node != NULL;
    return do_cuStreamIsCapturing(stream, status);
}

API(cuGraphGetNodes, (struct object * graph, struct object **nodes, size_t *count),
    (graph, nodes, count)) {
    *count = 0;
    for (struct object *node = graph->nodes; node; node = node->nodes, ++*count)
        if (nodes)
            nodes[*count] = node;
    return 0;
}

API(cuGraphExecUpdate_v2, (struct object * executable, struct object *graph, int *reason),
    (executable, graph, reason)) {
    enum {
        TOPOLOGY_CHANGED = 2
    };
    size_t before;
    size_t after;
    do_cuGraphGetNodes(executable, NULL, &before);
    do_cuGraphGetNodes(graph, NULL, &after);
    *reason = before == after ? 0 : TOPOLOGY_CHANGED;
    TRY(*reason ? CODE_UPDATE_REFUSED : 0);
    executable->nodes = graph->nodes;
    return 0;
}

API(cuGraphNodeGetType, (struct object * node, int *type), (node, type)) {
    *type = 0;
    return 0;
}

struct kernel_node {
    struct object *function;
    unsigned sizes[7];
    void **arguments, **extra;
    struct object *kernel;
};

API(cuGraphKernelNodeGetParams_v2, (struct object * node, struct kernel_node *launch),
    (node, launch)) {
    *launch =
        (struct kernel_node){node->parent, .arguments = node->arguments, .kernel = node->parent};
    return 0;
}
