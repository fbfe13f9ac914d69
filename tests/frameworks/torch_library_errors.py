"""Mistakes that only cuBLAS, cuDNN, cuFFT or NCCL notices: SCENARIO [--fixed]."""

import os
import sys
import time

import torch
from torch import distributed

FIXED = "--fixed" in sys.argv


def long_lstm():
    model, state = torch.nn.LSTM(4, 4).cuda(), None
    for piece in torch.randn(70000, 1, 4, device="cuda").split(65535 if FIXED else 70000):
        _, state = model(piece, state)  # long_lstm


def large_batch_norm():
    """Called directly, since PyTorch's own layer avoids cuDNN for such a batch."""
    ones = torch.ones(2, device="cuda")
    for x in torch.ones(70000, 2, 2, 2, device="cuda").split(65535 if FIXED else 70000):
        torch.cudnn_batch_norm(x, ones, ones, ones, ones, False, 0.1, 1e-5)  # large_batch_norm


def empty_fft():
    signals = torch.randn(0, 64, device="cuda")
    if len(signals) or not FIXED:
        torch.fft.rfft(signals)  # empty_fft


def matrix_product():
    """Correct, so it fails only if the installation is mixed."""
    x = torch.randn(512, 512, device="cuda")
    (x @ x).sum().item()


def ranks_share_gpu():
    """Run it under torchrun. No rank selects a GPU, so all of them use the first."""
    os.environ |= {"NCCL_SOCKET_IFNAME": "lo", "NCCL_IB_DISABLE": "1"}
    distributed.init_process_group("nccl")
    time.sleep(7 * distributed.get_rank())  # long enough to be logged as a wait
    distributed.all_reduce(torch.ones(8, device="cuda"))  # ranks_share_gpu
    distributed.destroy_process_group()


globals()[sys.argv[1]]()
torch.cuda.synchronize()
