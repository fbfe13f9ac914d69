import torch
from torch import distributed

distributed.init_process_group("nccl", store=distributed.HashStore(), rank=0, world_size=1)
x = torch.ones(8, device="cuda")
distributed.all_reduce(x)
print(x.sum().item())
distributed.destroy_process_group()
