import torch

function = torch.compile(lambda x: (x.sin() + x.cos()).sum())
print(f"{function(torch.arange(1000.0, device='cuda')).item():.2f}")
