import torch

available, _ = torch.cuda.mem_get_info()
blocks = [torch.empty(available // 10 * 6, dtype=torch.uint8, device="cuda") for _ in range(2)]
