"""The second block fits only after the allocator has given back the first."""

import torch

available, _ = torch.cuda.mem_get_info()
for tenths in (6, 7):
    torch.empty(available // 10 * tenths, dtype=torch.uint8, device="cuda")
print("retries:", torch.cuda.memory_stats()["num_alloc_retries"])
