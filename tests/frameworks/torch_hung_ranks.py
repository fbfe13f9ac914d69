"""torch_hung_ranks.py SCENARIO [--fixed], under torchrun: two ranks train on one GPU, and then rank
1 goes wrong. PyTorch's own watchdog ends the job after 15 seconds."""

import os
import signal
import sys
import time
from datetime import timedelta

rank = int(os.environ["RANK"])
# NCCL lets ranks share a GPU only if it takes them for different hosts.
os.environ |= {"NCCL_HOSTID": f"host{rank}", "NCCL_SOCKET_IFNAME": "lo", "NCCL_IB_DISABLE": "1"}
os.environ["TORCH_NCCL_WAIT_TIMEOUT_DUMP_MILSEC"] = "250"  # or the watchdog lingers for a minute

import torch  # noqa: E402
from torch import distributed, nn  # noqa: E402

scenario = sys.argv[1] if rank == 1 and "--fixed" not in sys.argv else None
distributed.init_process_group("nccl", timeout=timedelta(seconds=15))
net = nn.Sequential(nn.Linear(256, 256), nn.BatchNorm1d(256), nn.Linear(256, 1)).cuda()
if sys.argv[1] == "sharded":
    from torch.distributed.fsdp import fully_shard

    model = fully_shard(net)
else:
    model = nn.parallel.DistributedDataParallel(net)
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
totals = torch.ones(1 << 22, device="cuda")
distributed.broadcast(totals, 0)


def save_checkpoint():
    signal.alarm(22)
    os.read(os.pipe()[0], 1)  # save


def serve():
    graph = torch.cuda.CUDAGraph()
    distributed.all_reduce(totals)
    torch.cuda.synchronize()
    with torch.cuda.graph(graph):
        distributed.all_reduce(totals.tanh_())  # captured
    for request in range(9):
        signal.alarm(28)  # the watchdog does not see a graph's collectives
        if request == 7 and scenario:
            save_checkpoint()
        graph.replay()
        totals[0].item()
    # A rank's kernel can end while its data is still on the way to the other.
    store = distributed.FileStore("served", 2)
    store.set(str(rank), "")
    store.wait(["0", "1"])
    os._exit(0)


if sys.argv[1] == "server":
    serve()
for step in range(6):
    if step == 4 and scenario in ("straggler", "sharded"):
        save_checkpoint()
    if step == 4 and sys.argv[1] == "polls":
        if scenario:
            save_checkpoint()
        work = distributed.all_reduce(totals, async_op=True)  # polled
        while not work.is_completed():
            time.sleep(0.01)
    if step == 4 and sys.argv[1] == "evaluates_alone":
        if rank == 0:
            with torch.no_grad():
                (net if "--fixed" in sys.argv else model)(torch.ones(8, 256).cuda())  # alone
        distributed.barrier(device_ids=[0])
    if step == 4 and scenario == "fewer_steps":
        break
    if step == 4 and scenario == "is_killed":
        os.kill(os.getpid(), signal.SIGKILL)
    loss = model(torch.randn(32, 256, device="cuda")).square().mean()
    loss.backward()  # backward
    optimizer.step()
    if step == 4 and scenario == "other_collective":
        distributed.broadcast(totals, 0)  # broadcast
    short = step == 4 and scenario == "other_size"
    distributed.all_reduce(totals[: 1 << 20] if short else totals)  # reduce
    loss.item()
    torch.cuda.synchronize()
distributed.destroy_process_group()
