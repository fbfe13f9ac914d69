"""Each rank takes the GPU of its own number, and there may be fewer."""

import os
import time

import torch

torch.ones(1, device="cuda").item()
time.sleep(3)
torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
