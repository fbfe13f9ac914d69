"""torch_step.py UNHOOK_LIBRARY NAMES: a step of tiny kernels, with and without the wrappers."""

import ctypes
import os
import statistics
import sys
import time

import torch

model = torch.nn.Sequential(
    *[layer for _ in range(8) for layer in (torch.nn.Linear(16, 16), torch.nn.ReLU())]
).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=1e-6, foreach=False)
batch = torch.randn(4, 16, device="cuda")
unhook = ctypes.CDLL(sys.argv[1])


def step():
    optimizer.zero_grad()
    model(batch).sum().backward()
    optimizer.step()


def timed(wrapped):
    unhook.use_wrappers(wrapped)
    step()
    torch.cuda.synchronize()
    start = time.perf_counter_ns()
    step()
    elapsed = time.perf_counter_ns() - start
    torch.cuda.synchronize()
    return elapsed


for _ in range(20):
    step()
torch.cuda.synchronize()
runtime = f"libcudart.so.{torch.version.cuda.split('.')[0]}".encode()
for name in sys.argv[2].split():
    unhook.learn_function(
        runtime if name.lstrip("_").startswith("cuda") else b"libcuda.so.1", name.encode()
    )
assert unhook.learn_tensor_hook()
assert unhook.find_wrappers() > 400

# Under GPUSHIM_LEVEL=trace, this shows that the bare side is bare.
if os.environ.get("GPUSHIM_LEVEL"):
    for side in (0, 1):
        print(f"side {side}", file=sys.stderr, flush=True)
        timed(side)
    os._exit(0)

pairs = [{side: timed(side) for side in (number % 2, 1 - number % 2)} for number in range(1500)]
print(
    "step",
    statistics.median(pair[0] for pair in pairs),
    statistics.median(pair[1] - pair[0] for pair in pairs),
)
