"""PyTorch's cache holds most of the GPU when CuPy needs it."""

import sys

import cupy
import torch

size = torch.cuda.mem_get_info()[0] // 4 * 3
torch.empty(size, dtype=torch.uint8, device="cuda")
if "--fixed" in sys.argv:
    torch.cuda.empty_cache()
cupy.empty(size, dtype=cupy.uint8)
