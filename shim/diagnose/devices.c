/* bad-device, peer-access and fork-after-init: CUDA has started, but not for this use. */
#include "base/codes.h"
#include "diagnose/diagnose.h"
#include "diagnose/machine.h"

bool diagnose_bad_device(const struct facts *facts, struct finding *finding) {
    const struct call *call = &facts->arguments;
    const struct start_facts *start = &facts->start;
    if (facts->code != CODE_INVALID_DEVICE || !(call->has & HAS_DEVICE) || !facts->gpu_count ||
        (call->device >= 0 && call->device < facts->gpu_count))
        return false;
    finding_begin(finding, DIAGNOSIS_BAD_DEVICE,
                  "there is no device %d: this process sees %d GPU%s", call->device,
                  facts->gpu_count, plural((uint64_t)facts->gpu_count));
    cause_at_call(finding, facts);
    json_int(&finding->evidence, "device", call->device);
    json_int(&finding->evidence, "device_count", facts->gpu_count);
    for (int i = 0; i < MIN(facts->gpu_count, 8); i++)
        finding_row(finding, i ? "" : "visible", "device %d: %s", i, facts->gpus[i].name);
    describe_visible_devices(finding, facts);
    if (start->visible_devices)
        finding_row(finding, "", "the GPUs that it lists are numbered anew, from 0");
    if (start->outdated)
        finding_fix(finding, "set CUDA_VISIBLE_DEVICES before CUDA starts: it is read only once");
    finding_fix(finding, "count from 0 and stay below %d, as with the local rank modulo %s",
                facts->gpu_count, in_callers_api(facts, "cudaGetDeviceCount", "cuDeviceGetCount"));
    return true;
}

bool diagnose_peer_access(const struct facts *facts, struct finding *finding) {
    const struct call *call = &facts->arguments;
    int peer = call->has & HAS_DEVICE     ? call->device
               : facts->context.owner.gpu ? facts->context.owner.gpu->ordinal
                                          : NO_DEVICE;
    if (call->role != ROLE_ENABLE_PEER || !facts->gpu || peer < 0 || peer >= facts->gpu_count)
        return false;
    int own = facts->gpu->ordinal;
    if (peer == own && (facts->code == CODE_PEER_UNSUPPORTED || facts->code == CODE_INVALID_DEVICE))
        finding_begin(finding, DIAGNOSIS_PEER_ACCESS, "device %d is made a peer of itself", own);
    else if (facts->code == CODE_PEER_UNSUPPORTED)
        finding_begin(finding, DIAGNOSIS_PEER_ACCESS,
                      "device %d cannot reach the memory of device %d", own, peer);
    else if (facts->code == CODE_TOO_MANY_PEERS)
        finding_begin(finding, DIAGNOSIS_PEER_ACCESS,
                      "device %d has as many peers as its hardware allows", own);
    else
        return false;
    finding_cause(finding, "%d %d", facts->code, peer == own);
    describe_gpu(finding, facts);
    json_int(&finding->evidence, "peer", peer);
    if (peer != own)
        finding_row(finding, "peer", "device %d: %s, sm_%d, PCI %s", peer, facts->gpus[peer].name,
                    facts->gpus[peer].arch, facts->gpus[peer].pci);
    if (facts->code == CODE_TOO_MANY_PEERS)
        finding_fix(finding, "disable the peers that are no longer needed");
    else
        finding_fix(finding, "ask %s first, and skip the pairs that it refuses",
                    in_callers_api(facts, "cudaDeviceCanAccessPeer", "cuDeviceCanAccessPeer"));
    if (peer != own) {
        finding_fix(finding, "copy with %s, which works without peer access",
                    in_callers_api(facts, "cudaMemcpyPeer", "cuMemcpyPeer"));
        finding_command(finding, "check", "nvidia-smi topo -p2p r");
    }
    return true;
}

bool diagnose_fork(const struct facts *facts, struct finding *finding) {
    struct place started = facts->start.place;
    if (facts->code != CODE_NOT_INITIALIZED || !facts->start.pid)
        return false;
    finding_begin(finding, DIAGNOSIS_FORK_AFTER_INIT,
                  "this process was forked after CUDA had started, and cannot use it");
    cause_at_place(finding, &started);
    json_int(&finding->evidence, "parent", facts->start.pid);
    place_json(&finding->evidence, "started", &started);
    started.thread = 0;
    finding_row(finding, "parent", "process %d started CUDA with %s", facts->start.pid,
                call_text(finding->arena, facts, &started));
    finding_fix(finding, "make no CUDA call before the fork; even counting the GPUs starts CUDA");
    if (stack_has_library(&facts->stack, "python") ||
        stack_has_library(&facts->stack, "libpython")) {
        finding_fix(finding, "start the workers afresh");
        finding_command(finding, "code", "multiprocessing.set_start_method(\"spawn\")");
    } else {
        finding_fix(finding, "exec a new program in the child");
    }
    return true;
}
