"""With `build`, compiles an extension for TORCH_CUDA_ARCH_LIST; without, runs it."""

import sys
from pathlib import Path

import torch

folder = Path("extension").resolve()
if sys.argv[1:] == ["build"]:
    from torch.utils import cpp_extension

    folder.mkdir()
    sources = [str(Path(__file__).with_name("torch_extension.cu"))]
    cpp_extension.load("fast_ops", sources, build_directory=str(folder), is_python_module=False)
else:
    torch.ops.load_library(folder / "fast_ops.so")
    x = torch.ones(32, device="cuda") * 2
    torch.ops.fast_ops.square(x.data_ptr())
    print(x.sum().item())
