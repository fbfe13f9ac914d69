"""A suite in which one test's device-side assert fails every later test."""

import pytest
import torch


def test_sound():
    assert torch.ones(8, device="cuda").sum().item() == 8


def test_indexes_out_of_range():
    torch.ones(8, device="cuda")[torch.tensor([99], device="cuda")]


@pytest.mark.parametrize("size", range(1, 21))
def test_innocent(size):
    assert torch.ones(size, device="cuda").sum().item() == size
