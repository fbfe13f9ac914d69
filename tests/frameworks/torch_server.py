"""Waits for a line in the FIFO `request`, faults on it, catches that, and keeps waiting."""

import os
import sys

import torch

table = torch.nn.Embedding(1000, 64).cuda()
table(torch.tensor([1], device="cuda")).sum().item()
os.mkfifo("request")
while True:
    with open("request") as requests:  # waits
        tokens = torch.tensor([int(requests.read())], device="cuda")
    try:
        table(tokens).sum().item()  # faults
    except RuntimeError:
        print("request failed", file=sys.stderr, flush=True)
