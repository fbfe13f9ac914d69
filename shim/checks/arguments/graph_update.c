/* An executable graph that cannot be updated from another. The driver says why, in a struct that
 * few programs read. */
#include "base/readable.h"
#include "checks/argument_check.h"

struct facts {
    CUgraphExecUpdateResult result;
};

/* A runtime's own struct is gone by the time that it returns, so its caller's is read. That holds
 * the result first; before CUDA 12, the result was a fourth argument. */
static void gather(struct inquiry *inquiry, struct facts *facts) {
    const struct call *outer = event_outer(inquiry->event);
    const struct call *driver = inquiry->event->driver;
    if (driver && outer->words && call_has(driver, ARG_GRAPH))
        readable_copy(&facts->result,
                      (const void *)outer->words[driver->api == API_cuGraphExecUpdate ? 3 : 2],
                      sizeof facts->result);
}

static void state_rules(const struct facts *facts, struct broken_rules *broken) {
    static const char reasons[][64] = {
        [CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED] =
            "has different nodes or edges than the old one",
        [CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED] = "has a node whose type has changed",
        [CU_GRAPH_EXEC_UPDATE_ERROR_FUNCTION_CHANGED] = "has a node whose kernel has changed",
        [CU_GRAPH_EXEC_UPDATE_ERROR_PARAMETERS_CHANGED] =
            "changes a node's parameters in an unsupported way",
        [CU_GRAPH_EXEC_UPDATE_ERROR_NOT_SUPPORTED] = "has a node of a kind that cannot be updated",
        [CU_GRAPH_EXEC_UPDATE_ERROR_UNSUPPORTED_FUNCTION_CHANGE] =
            "changes a node's kernel in an unsupported way",
        [CU_GRAPH_EXEC_UPDATE_ERROR_ATTRIBUTES_CHANGED] =
            "changes a node's attributes in an unsupported way"};
    FORBID(facts->result < COUNT_OF(reasons) && *reasons[facts->result], "the new graph",
           reasons[facts->result],
           "when an update fails, destroy the executable graph and instantiate the new one");
}

ARGUMENT_CHECK(graph_update, .diagnosis = DIAGNOSIS_BAD_ARGUMENT,
               .codes = {CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE});
