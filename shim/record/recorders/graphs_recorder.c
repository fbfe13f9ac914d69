/* Executable graphs, and where their nodes were made. */
#include "api/arguments.h"
#include "record/recorders/origin.h"
#include "record/recorders/recorders.h"
#include "record/resources/tensors.h"
#include "record/work/graphs.h"
#include "record/work/launches.h"
#include "record/work/replays.h"
#include "system/driver/driver.h"

enum {
    DEEPEST_CHILD = 4,
    /* Some programs update a graph before every launch, and cannot pay for reading it each time. */
    MOST_FOLLOWED_UPDATES = 8,
};

static bool read_kernel(CUgraphNode node, struct graph_work *work) {
    CUDA_KERNEL_NODE_PARAMS_v2 launch = {0};
    struct handle handle;
    if (DRIVER_ASK(cuGraphKernelNodeGetParams_v2, node, &launch))
        return false;
    if (!handles_find(HANDLE_FUNCTION, (word)launch.kern, NULL, &handle))
        handles_find(HANDLE_FUNCTION, (word)launch.func, NULL, &handle);
    struct kernel_arguments arguments = {launch.kernelParams, launch.extra};
    work->what = handle.kind ? handle.value : (word)launch.func;
    work->serial = handle.serial;
    work->function = (word)launch.func;
    work->site = graphs_node_site((word)node, (word)launch.kern);
    work->site = work->site ? work->site : graphs_node_site((word)node, (word)launch.func);
    work->plan = parameters_plan(&handle, arguments);
    const char *buffer = parameters_buffer(arguments.extra, NULL);
    for (int i = 0; i < work->plan.count; i++)
        work->values[i] = parameter_at(work->plan.positions[i], arguments, buffer);
    for (int i = 0; i < work->plan.number_count; i++)
        work->numbers[i] = number_at(work->plan.numbers[i], arguments, buffer);
    return true;
}

static void add_pointer(struct graph_work *work, word pointer) {
    work->plan.positions[work->plan.count].index = work->plan.count;
    work->values[work->plan.count++] = pointer;
    work->plan.is_whole = true;
}

static bool read_copy(CUgraphNode node, struct graph_work *work) {
    CUDA_MEMCPY3D copy = {0};
    if (DRIVER_ASK(cuGraphMemcpyNodeGetParams, node, &copy))
        return false;
    work->kind = WORK_COPY;
    add_pointer(work,
                copy.dstMemoryType == CU_MEMORYTYPE_HOST ? (word)copy.dstHost : copy.dstDevice);
    add_pointer(work,
                copy.srcMemoryType == CU_MEMORYTYPE_HOST ? (word)copy.srcHost : copy.srcDevice);
    return true;
}

static bool read_fill(CUgraphNode node, struct graph_work *work) {
    CUDA_MEMSET_NODE_PARAMS fill = {0};
    if (DRIVER_ASK(cuGraphMemsetNodeGetParams, node, &fill))
        return false;
    work->kind = WORK_FILL;
    add_pointer(work, fill.dst);
    return true;
}

static bool calls_nccl(CUgraphNode node) {
    CUDA_HOST_NODE_PARAMS host = {0};
    struct loaded_segment holder;
    return !DRIVER_ASK(cuGraphHostNodeGetParams, node, &host) &&
           loaded_find((uintptr_t)host.fn, &holder) &&
           starts_with(file_name(holder.name), "libnccl");
}

static bool read_nodes(CUgraph source, struct graph *graph, int depth);

/* NOLINTNEXTLINE(misc-no-recursion): DEEPEST_CHILD bounds it. */
static bool read_node(CUgraphNode node, struct graph *graph, int depth) {
    CUgraphNodeType type;
    CUgraph child;
    CUevent event;
    struct graph_work work = {0};
    if (DRIVER_ASK(cuGraphNodeGetType, node, &type))
        return false;
    switch (type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
        return read_kernel(node, &work) && graph_add_work(graph, &work);
    case CU_GRAPH_NODE_TYPE_MEMCPY:
        return read_copy(node, &work) && graph_add_work(graph, &work);
    case CU_GRAPH_NODE_TYPE_MEMSET:
        return read_fill(node, &work) && graph_add_work(graph, &work);
    case CU_GRAPH_NODE_TYPE_GRAPH:
        return depth < DEEPEST_CHILD && !DRIVER_ASK(cuGraphChildGraphNodeGetGraph, node, &child) &&
               read_nodes(child, graph, depth + 1);
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
        /* The graph records it again, so a wait for it proves nothing of its last stream. */
        if (!DRIVER_ASK(cuGraphEventRecordNodeGetEvent, node, &event))
            queues_event_forgotten((word)event);
        return true;
    case CU_GRAPH_NODE_TYPE_HOST:
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
        /* NCCL adds these around its own kernels, which stand for them. */
        return (graph->has_collectives && (type != CU_GRAPH_NODE_TYPE_HOST || calls_nccl(node))) ||
               graph_add_work(graph, &(struct graph_work){.kind = WORK_WAIT});
    case CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT:
    case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP:
        return graph_add_work(graph, &(struct graph_work){.kind = WORK_WAIT});
    default:
        /* Later kinds, such as conditional nodes, may hold kernels that cannot be asked for. */
        return type <= CU_GRAPH_NODE_TYPE_BATCH_MEM_OP;
    }
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static bool read_nodes(CUgraph source, struct graph *graph, int depth) {
    size_t count = 0;
    if (DRIVER_ASK(cuGraphGetNodes, source, NULL, &count))
        return false;
    CUgraphNode *nodes = calloc(count + 1, sizeof(CUgraphNode));
    bool is_listed = nodes && (!count || !DRIVER_ASK(cuGraphGetNodes, source, nodes, &count));
    bool is_whole = is_listed;
    for (size_t i = 0; is_listed && i < count; i++)
        is_whole &= read_node(nodes[i], graph, depth);
    free(nodes);
    return is_whole;
}

static void read_graph(word handle, const struct call *call, unsigned updates) {
    struct handle known;
    handles_find(HANDLE_GRAPH, handle, NULL, &known);
    struct graph graph = {handle, known.serial, .updates = updates,
                          .tensors_clock = tensors_note_graph()};
    communicators_lock();
    graph.has_collectives = replays_find(call_word(call, ARG_SOURCE));
    communicators_unlock();
    graph.is_whole = read_nodes(call_pointer(call, ARG_SOURCE), &graph, 0);
    graphs_keep(&graph);
}

void graph_instantiated(const struct call *call) {
    struct handle handle = {
        .kind = HANDLE_GRAPH, .value = call_result(call), .created = origin_here(call->api)};
    handle.context = current_context_number(handle.created);
    handles_add(handle);
    read_graph(handle.value, call, 0);
}

/* A launch from before the update ran what the record no longer holds, so the handle is renewed. */
void graph_updated(const struct call *call) {
    struct handle handle;
    unsigned updates = graphs_note_change(call_word(call, ARG_GRAPH));
    if (updates >= MOST_FOLLOWED_UPDATES ||
        !handles_find(HANDLE_GRAPH, call_word(call, ARG_GRAPH), NULL, &handle))
        return;
    handles_add(handle);
    read_graph(handle.value, call, updates + 1);
}

void graph_node_changed(const struct call *call) {
    graphs_note_change(call_word(call, ARG_GRAPH));
}

void graph_destroyed(const struct call *call) {
    handles_forget(HANDLE_GRAPH, call_word(call, ARG_GRAPH), call->began);
    graphs_remove(call_word(call, ARG_GRAPH), call->began);
}

void kernel_node_added(const struct call *call) {
    const CUDA_KERNEL_NODE_PARAMS_v1 *launch =
        call_node_parameters(call, CU_GRAPH_NODE_TYPE_KERNEL);
    if (launch)
        graphs_set_node_site(call_result(call), (word)launch->func, origin_here(call->api).site);
}

void kernel_captured(const struct call *call) {
    word node = driver_capture_info(call_word(call, ARG_STREAM)).last_node;
    if (node)
        graphs_set_node_site(node, call_word(call, ARG_FUNCTION), origin_here(call->api).site);
}
