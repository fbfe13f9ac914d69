"""Where a Python rank is while the others wait for it, on the simulated NCCL."""

import re
import sys

import pytest
from harness import toolkits
from harness.places import CXX, SIMULATED

pytestmark = pytest.mark.native

START = """import ctypes, os, queue, threading, time
rank, ranks = int(os.environ["RANK"]), ctypes.CDLL("./libranks.so")
ranks.join_and_train(rank)
"""
CHECKPOINT = """
class Writer:
    def __init__(self):
        os.mkfifo("shard.pt")
        open("shard.pt", "w")

def sauvé(state=None):
    return [
        Writer() for _ in range(1)
    ]

if rank == 2:
    threading.Thread(target=lambda: queue.Queue().get()).start()
    sauvé()
ranks.reduce_and_wait()
"""
COMPUTES = """
def first(): return sum(range(2000))
def second(): return sorted(range(1000))
def build_index():
    end = time.time() + SECONDS
    while time.time() < end:
        first(), second()

if rank == 0:
    build_index()
ranks.reduce_and_wait()
"""
EVALUATES = """
def evaluate():
    ranks.reduce_and_wait()

if rank == 0:
    with open(os.devnull):
        evaluate()
"""


def run_ranks(machine, script, *options, python=sys.executable, seconds=4):
    libraries = [SIMULATED / "nccl/libnccl.so.2", SIMULATED / "libcuda.so.1"]
    machine.compile("python_rank.c", *libraries, f"-Wl,-rpath,{SIMULATED}/nccl", name="libranks.so")
    (machine.folder / "train.py").write_text(START + script)
    rank = f"RANK=$n PATIENCE={seconds} {python} train.py"
    launcher = f"for n in 0 1 2 3; do {rank} & done; wait; exit 1"
    run = machine.gpushim("run", *options, "--", "sh", "-c", launcher)
    print(run.stderr)
    reports = run.stderr.partition(" of CUDA failure")[2].split("\ngpushim: ")[1:]
    # On a busy machine, a healthy call can last as long as --hang says.
    (report,) = [each for each in reports if "it was slow, not stuck" not in each]
    return report


@pytest.mark.parametrize(
    "version",
    [None, *(pytest.param(each, marks=pytest.mark.thorough) for each in ("3.9", "3.13", "3.14"))],
)
def test_blocked_rank_is_shown_with_its_line_and_its_file(machine, version):
    python = toolkits.fetch(f"python-{version}") / "bin/python" if version else sys.executable
    # The fetched Pythons have line tables, which each waiting rank must read before it is killed.
    seconds = 15 if version else 4
    summary = run_ranks(machine, CHECKPOINT, "--hang=0.5", python=python, seconds=seconds)
    assert "for ncclAllReduce #6 while rank 2 was in __init__ (train.py:8)\n" in summary
    assert "blocked opening shard.pt, in __init__" in summary
    assert re.search(r"train.py:12 +Writer\(\) for", summary)
    assert re.search(
        r"thread \d+: blocked on a lock or a queue, in <lambda> \(train.py:16", summary
    )


def test_computing_rank_is_shown_in_the_function_that_it_stays_in(machine):
    summary = run_ranks(machine, COMPUTES.replace("SECONDS", "30"), "--hang=0.5")
    assert re.search(r"while rank 0 was in build_index \(train.py:(9|10)\)\n", summary)
    assert "computing, in build_index" in summary


def test_timeout_names_the_rank_that_arrived_before_the_abort(machine):
    machine.compile("watchdog.cu", name="libwatchdog.so", compiler=CXX)
    ending = 'ranks.reduce_and_wait()\nif rank: ctypes.CDLL("./libwatchdog.so").time_out()\n'
    summary = run_ranks(machine, COMPUTES.replace("SECONDS", "7") + ending, seconds=30)
    assert "ranks 1-3 timed out waiting for ncclAllReduce #6 while rank 0 was in build_" in summary
    assert re.search(r"raise the timeout from 6(\.0)? s to well over [67]", summary)


@pytest.mark.parametrize(
    "rest",
    ["", "ranks.broadcast_and_wait()\n", "ranks.reduce_and_wait()\nranks.broadcast_and_wait()\n"],
)
def test_call_under_a_test_of_the_rank_is_blamed(machine, rest):
    summary = run_ranks(machine, EVALUATES + rest, "--hang=0.5")
    assert "only rank 0 called ncclAllReduce #6, at train.py:10, under `if rank == 0`\n" in summary


def test_ranks_that_let_the_first_one_go_first_are_not_blamed(machine):
    script = "if rank != 0:\n    ranks.reduce_and_wait()\ntime.sleep(30)\n"
    assert "while rank 0 was in train.py:6\n" in run_ranks(machine, script, "--hang=0.5")


# SIGALRM stands for the signal that stops the job. Python handles none inside a CUDA call.
STOPPED = """import signal, sys
def load_batch():
    os.read(os.pipe()[0], 1)

if rank == 1:
    signal.signal(signal.SIGALRM, {handler})
    signal.alarm(2)
    load_batch()
signal.alarm({seconds})
ranks.reduce_and_wait()
"""


def stopped_job(machine, handler, seconds=5):
    script = STOPPED.format(handler=handler, seconds=seconds)
    return run_ranks(machine, script, "--hang=0.3", seconds=60)


@pytest.mark.parametrize(
    "handler", ["signal.default_int_handler", "lambda *_: sys.exit(143)"], ids=["Ctrl-C", "143"]
)
def test_rank_that_was_stuck_is_not_blamed_for_being_interrupted(machine, handler):
    summary = stopped_job(machine, handler)
    assert re.search(r"error\[hang]: ranks .* while rank 1 was in load_batch \(train.py:", summary)
    assert "until it was interrupted" in summary
    assert "fix      unblock rank 1 there" in summary


def test_rank_whose_handler_exits_with_0_still_shows_where_it_was(machine):
    summary = stopped_job(machine, "lambda *_: sys.exit(0)")
    assert "while the others waited, it was blocked reading a pipe, in load_batch" in summary
    assert "if a signal made rank 1 end, see why it stayed in load_batch" in summary


def test_rank_that_was_killed_in_its_pause_is_not_taken_for_alive(machine):
    summary = stopped_job(machine, "signal.SIG_DFL", seconds=12)
    assert "then its log ends: it may have been killed or stopped" in summary
    assert "fix      look for a signal" in summary


def test_rank_that_is_late_to_close_is_not_said_to_have_crashed(machine):
    script = "if rank == 0:\n    time.sleep(60)\nranks.close_communicator()"
    summary = run_ranks(machine, script, "--hang=0.3")
    assert ("unblock rank 0 there" in summary, "crash" in summary) == (True, False)


CLEANS_UP = """try:
    1 / (rank - 1)
    ranks.reduce_and_wait()
finally:
    ranks.close_communicator()
"""


def test_rank_that_closes_early_may_have_raised(machine):
    assert "rank 1 is cleaning up after an error" in run_ranks(machine, CLEANS_UP, "--hang=0.3")
