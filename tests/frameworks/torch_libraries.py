"""cuBLAS, cuFFT, cuSOLVER, cuSPARSE and cuRAND, with streams, events and polling."""

import torch

torch.manual_seed(0)
stream = torch.cuda.Stream()
start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
with torch.cuda.stream(stream):
    start.record()
    x = torch.randn(256, 256, device="cuda")
    results = [
        x.half() @ x.half(),
        torch.fft.rfft2(x).abs(),
        torch.linalg.svdvals(x),
        x.to_sparse() @ x,
    ]
    torch.cuda._sleep(10_000_000)
    end.record()
while not end.query():
    pass
print(
    [f"{result.float().abs().mean().item():.2f}" for result in results], start.elapsed_time(end) > 0
)
