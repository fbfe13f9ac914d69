import torch

x = torch.ones(64, 64, device="cuda")
(x @ x).sum().item()
graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    y = x @ x + 1
for value in range(3):
    x.fill_(value)
    graph.replay()
    print(y.sum().item())
