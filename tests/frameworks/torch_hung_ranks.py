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
model = nn.parallel.DistributedDataParallel(
    nn.Sequential(nn.Linear(256, 256), nn.Linear(256, 1)).cuda()
)
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
totals = torch.ones(1 << 22, device="cuda")
distributed.broadcast(totals, 0)

for step in range(6):
    if step == 4 and scenario == "straggler":
        time.sleep(40)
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
