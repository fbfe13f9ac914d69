"""cuDNN with auto-tuning, and DataLoader workers forked after CUDA has started."""

import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(0)
torch.backends.cudnn.benchmark = True
model = nn.Sequential(
    nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU(), nn.Flatten(), nn.Linear(8 * 14 * 14, 4)
).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
data = TensorDataset(torch.randn(64, 3, 16, 16), torch.randint(4, (64,)))
for _ in range(2):
    for images, labels in DataLoader(data, batch_size=16, num_workers=2, pin_memory=True):
        loss = nn.functional.cross_entropy(model(images.cuda(non_blocking=True)), labels.cuda())
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
print(f"{loss.item():.1f}")
