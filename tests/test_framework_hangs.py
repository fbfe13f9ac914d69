"""Hangs beneath real frameworks and real NCCL, on a real GPU."""

import re
import sys
import time

import pytest
from harness.frameworks import SETTINGS, line_marked, script

pytestmark = pytest.mark.real_gpu

TORCHRUN = (
    "-m",
    "torch.distributed.run",
    "--standalone",
    "--local-addr=127.0.0.1",
    "--nproc-per-node=2",
)
RANKS = {
    "straggler": ("while rank 1 was in save_checkpoint", ["save"]),
    "sharded": ("while rank 1 was in save_checkpoint", ["save"]),
    "server": ("ncclAllReduce.* while rank 1 was in save_checkpoint", ["save", "captured"]),
    "polls": ("while rank 1 was in save_checkpoint", ["save", "polled"]),
    "evaluates_alone": ("only rank 0 called .*under `if rank == 0`", ["alone"]),
    "fewer_steps": ("rank 1 (was in|never started)", []),
    "other_size": ("with different arguments than", ["reduce"]),
    "other_collective": ("called ncclB(road)?cast", ["reduce", "broadcast"]),
    "is_killed": ("likely (because of|for) rank 1", []),
}


def test_killed_job_shows_its_spinning_kernel_and_both_lines(machine):
    command = script("cupy_spinning")
    with machine.in_background(*command):
        machine.await_line(type="wait")
        log = (machine.folder / "log.jsonl").rename(machine.folder / "kept.jsonl")
    text = machine.gpushim("report", log).stdout
    print(text)
    assert "for kernel `await_flag`" in text
    assert line_marked(command[-1], "launch") in text
    assert line_marked(command[-1], "wait") in text
    machine.run_silent(*command, "--fixed", GPUSHIM_HANG=10, **SETTINGS)


@pytest.mark.parametrize("scenario", RANKS)
def test_rank_that_goes_wrong_is_named_with_each_sides_line(machine, scenario):
    path = script("torch_hung_ranks")[-1]
    run = machine.gpushim("run", "--", sys.executable, *TORCHRUN, path, scenario, **SETTINGS)
    summary = run.stderr[run.stderr.index("gpushim: ") :]
    print(summary)
    words, marks = RANKS[scenario]
    assert summary.count("error[") == summary.count("error[hang]") == 1
    assert re.search(words, summary)
    assert all(line_marked(path, mark) in summary for mark in marks)


@pytest.mark.parametrize("scenario", ["sharded", "server", "polls", "evaluates_alone"])
def test_ranks_that_agree_are_silent(machine, scenario):
    command = (sys.executable, *TORCHRUN, script("torch_hung_ranks")[-1], scenario, "--fixed")
    run = machine.gpushim("run", "--fail-on-finding", "--", *command, **SETTINGS)
    assert (run.status, "gpushim" in run.stderr) == (0, False), run.stderr


SLOW_THEN_FAULT = """import torch
table, index = torch.ones(4, device="cuda"), torch.tensor([9], device="cuda")
table[index - 9].sum().item()
torch.cuda._sleep(14_000_000_000)
table[index]
torch.cuda.synchronize()
"""


def test_long_wait_that_ends_in_a_fault_is_no_hang(machine):
    python, option, _ = script("torch_faults")
    run = machine.gpushim("run", "--", python, option, "-c", SLOW_THEN_FAULT, **SETTINGS)
    print(run.stderr)
    assert re.findall(r"error\[(.*?)]", run.stderr) == ["device-fault"]
    assert re.search(r"(?m)^  waited ", run.stderr)


def test_status_shows_a_stalled_job(machine):
    command = (sys.executable, *TORCHRUN, script("torch_hung_ranks")[-1], "straggler")
    with machine.in_background(*command) as job:
        # On a shared GPU, starting NCCL can be slow enough to count as hung too.
        while job.poll() is None and not all(
            word in machine.gpushim("status", "--json", job.pid).stdout
            for word in ("save_checkpoint", '"hung"')
        ):
            time.sleep(0.5)
        began = time.monotonic()
        run = machine.gpushim("status", job.pid)
        print(run.stdout, f"{time.monotonic() - began:.2f} s")
        job.wait()
    assert (run.status, "while rank 1 is in save_checkpoint" in run.stdout) == (1, True)


STUCK_LOADER = """import os, signal, torch
class Shards(torch.utils.data.Dataset):
    def __len__(self):
        return 9
    def __getitem__(self, index):
        if index == 5:
            signal.alarm(12)
            os.read(os.pipe()[0], 1)
        return torch.ones(4)
for batch in torch.utils.data.DataLoader(Shards(), num_workers=1):
    batch.cuda().sum().item()
"""


def test_stuck_data_loader_is_reported_with_its_worker(machine):
    (machine.folder / "train.py").write_text(STUCK_LOADER)
    run = machine.gpushim(
        "run", "--hang=4", "--", script("torch_faults")[0], "train.py", **SETTINGS
    )
    print(run.stderr)
    report = run.stderr[run.stderr.index("error[hang]") :]
    assert ("train.py:10" in report, "worker" in report) == (True, True)
