import torch
from torch.profiler import ProfilerActivity, profile

x = torch.ones(64, 64, device="cuda")
with profile(activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA]) as profiler:
    (x @ x + 1).sum().item()
kernels = [
    event for event in profiler.events() if event.device_type == torch.autograd.DeviceType.CUDA
]
assert kernels, "the profiler saw no kernels"
print(len(kernels))
