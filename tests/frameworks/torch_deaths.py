"""Jobs that die on the host, or fault unseen, beneath PyTorch."""

import ctypes
import sys
import time

import torch
import triton
import triton.language as tl

FIXED = "--fixed" in sys.argv


def trained():
    model = torch.nn.Sequential(torch.nn.Linear(256, 256), torch.nn.ReLU()).cuda()
    model(torch.randn(64, 256, device="cuda")).sum().backward()
    return model


def reads_tensor():
    scores = trained()(torch.randn(8, 256, device="cuda")).detach()  # scores
    scores = scores.cpu() if FIXED else scores
    ctypes.string_at(scores.data_ptr(), 64)  # reads_tensor


class Samples(torch.utils.data.Dataset):
    def __init__(self, table):
        self.address = table.data_ptr()

    def __len__(self):
        return 8

    def __getitem__(self, index):
        return ctypes.c_float.from_address(self.address + 4 * index).value  # worker_reads_tensor


def worker_reads_tensor():
    table = trained()[0].weight.detach()
    table = table.cpu() if FIXED else table
    loader = torch.utils.data.DataLoader(
        Samples(table), num_workers=1, multiprocessing_context="fork"
    )
    list(loader)


@triton.jit
def fill(out, offset):
    tl.store(out + offset, 1.0)


def never_waits():
    trained()
    fill[(1,)](torch.empty(16, device="cuda"), 2 if FIXED else 1 << 40)  # never_waits
    time.sleep(2)


globals()[sys.argv[1]]()
