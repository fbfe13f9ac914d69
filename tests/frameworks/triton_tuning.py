import torch
import triton
import triton.language as tl


@triton.autotune([triton.Config({"block": block}) for block in (64, 256)], key=["count"])
@triton.jit
def add_one(source, target, count, block: tl.constexpr):
    index = tl.program_id(0) * block + tl.arange(0, block)
    tl.store(target + index, tl.load(source + index, index < count) + 1, index < count)


x = torch.zeros(1000, device="cuda")
y = torch.empty_like(x)
add_one[lambda chosen: (triton.cdiv(1000, chosen["block"]),)](x, y, 1000)
print(y.sum().item())
