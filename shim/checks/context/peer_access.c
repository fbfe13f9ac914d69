/* Access to another GPU's memory that cannot be enabled. */
#include "checks/check.h"
#include "evidence/inquiry/handles.h"

struct facts {
    int code;
    const struct gpu *own, *peer;
};

enum {
    PEER_OF_ITSELF = 1,
    OUT_OF_REACH,
    TOO_MANY_PEERS,
};

static void gather(struct inquiry *inquiry, struct facts *facts) {
    if (!call_is(inquiry->call, CALL_ENABLES_PEER) || !inquiry->gpu)
        return;
    struct context context = handle_argument(inquiry, ARG_CONTEXT).owner;
    facts->code = inquiry->code;
    facts->own = inquiry->gpu;
    facts->peer =
        driver_gpu(call_has(inquiry->call, ARG_DEVICE) ? call_int(inquiry->call, ARG_DEVICE)
                   : context.number                    ? context.device
                                                       : NO_DEVICE);
}

static int judge(const struct facts *facts) {
    if (!facts->peer)
        return NO_RULE;
    if (facts->code == CUDA_ERROR_TOO_MANY_PEERS)
        return TOO_MANY_PEERS;
    if (facts->peer == facts->own)
        return PEER_OF_ITSELF;
    return facts->code == CUDA_ERROR_PEER_ACCESS_UNSUPPORTED ? OUT_OF_REACH : NO_RULE;
}

static void describe(struct inquiry *inquiry, const struct facts *facts, int rule,
                     struct finding *finding) {
    int own = facts->own->ordinal;
    struct value *peer = value_int(finding->arena, facts->peer->ordinal);
    if (rule == PEER_OF_ITSELF)
        finding_headline(finding, "device %d cannot be a peer of itself", own);
    else if (rule == OUT_OF_REACH)
        finding_headline(finding, "device %d cannot access the memory of device %d", own,
                         facts->peer->ordinal);
    else
        finding_headline(finding, "device %d has as many peers as its hardware allows", own);
    show_gpu(finding, facts->own);
    if (rule == TOO_MANY_PEERS)
        finding_fix(finding, "disable the peers that are no longer needed");
    else
        finding_fix(finding, "call %s first, and skip the pairs that have no access",
                    in_callers_api(inquiry, "cudaDeviceCanAccessPeer", "cuDeviceCanAccessPeer"));
    if (rule == PEER_OF_ITSELF) {
        finding_set(finding, "peer", peer);
        return;
    }
    finding_add(finding, "peer", peer, "peer", "%s", gpu_text(finding->arena, facts->peer));
    finding_fix(finding, "copy with %s, which works without peer access",
                in_callers_api(inquiry, "cudaMemcpyPeer", "cuMemcpyPeer"));
    finding_command(finding, "check", "nvidia-smi topo -p2p r");
}

CHECK(peer_access, .diagnosis = DIAGNOSIS_PEER_ACCESS,
      .codes = {CUDA_ERROR_INVALID_DEVICE, CUDA_ERROR_PEER_ACCESS_UNSUPPORTED,
                CUDA_ERROR_TOO_MANY_PEERS});
