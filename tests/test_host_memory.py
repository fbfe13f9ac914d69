"""The kernel's kill for memory, on a staged cgroup whose counter the job raises itself."""

import shlex
import signal
import sys
from pathlib import Path

import pytest
from harness.places import SIMULATED

pytestmark = pytest.mark.native

LAYOUTS = {
    "v2": ("0::/job/step", "job/memory.events", "job/memory.max"),
    "v1": (
        "4:memory:/job\n0::/",
        "memory/job/memory.oom_control",
        "memory/job/memory.limit_in_bytes",
    ),
    "v1-container": (
        "4:memory:/docker/1",
        "memory/memory.oom_control",
        "memory/memory.limit_in_bytes",
    ),
}
HOG = """import os, sys, time
held = b"x" * (64 << 20)
time.sleep(1.5)
if sys.argv[1] != "-":
    hits = int(os.environ.get("HITS", 1))
    open(os.path.dirname(sys.argv[1]) + "/memory.failcnt", "w").write(f"{hits}\\n")
    open(sys.argv[1], "w").write(f"oom {hits}\\noom_kill 4\\n")
os.kill(os.getpid(), 9) if sys.argv[2] == "dies" else sys.exit(int(sys.argv[2]))
"""


def staged_cgroup(machine, layout="v2"):
    """Gives the variable that stages it, and its counter's file."""
    groups, counters, limit = LAYOUTS[layout]
    root = machine.folder / "root"
    files = {
        "proc/self/cgroup": groups,
        f"sys/fs/cgroup/{counters}": "oom 0\noom_kill_disable 0\noom_kill 3",
        f"sys/fs/cgroup/{Path(counters).parent}/memory.failcnt": 0,
        f"sys/fs/cgroup/{limit}": 1 << 30,
    }
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{text}\n")
    return {"STAGED_ROOT": root}, root / "sys/fs/cgroup" / counters


def hog(counters, ending="dies"):
    return [sys.executable, "-c", HOG, str(counters), ending]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_kill_is_explained_by_run_and_by_report(machine, layout):
    staging, counters = staged_cgroup(machine, layout)
    run = machine.gpushim("run", "--json=job.jsonl", "--", *hog(counters), **staging)
    print(run.stderr)
    assert run.status == -signal.SIGKILL
    for text in (run.stderr, machine.gpushim("report", "job.jsonl").stdout):
        assert "was killed by the kernel, because its cgroup ran out of memory" in text
        assert "1.00 GiB, set by" in text and "--mem=2G" in text


def test_cgroup_is_not_blamed_for_the_hosts_shortage(machine):
    staging, counters = staged_cgroup(machine)
    run = machine.gpushim("run", "--", *hog(counters), HITS=0, **staging)
    assert ("because the host ran out" in run.stderr, "--mem" in run.stderr) == (True, False)


def test_worker_is_only_likely_the_victim(machine):
    staging, counters = staged_cgroup(machine)
    launcher = shlex.join(hog(counters)) + " || exit 1"
    run = machine.gpushim("run", "--", "sh", "-c", launcher, **staging)
    assert (run.status, "was likely killed by the kernel" in run.stderr) == (1, True)


@pytest.mark.parametrize("case", ["by_a_user", "a_neighbour", "no_counter"])
def test_other_endings_are_not_laid_to_memory(machine, case):
    staging, counters = staged_cgroup(machine)
    if case == "no_counter":
        counters.unlink()
    command = hog(
        "-" if case == "by_a_user" else counters, "3" if case == "a_neighbour" else "dies"
    )
    run = machine.gpushim("run", "--", *command, **staging)
    assert (run.status != 0, run.stderr) == (True, "")


@pytest.mark.parametrize(
    ("name", "diagnosis"),
    [("killed_for_memory", "host-out-of-memory"), ("segfaults", "host-crash")],
)
def test_other_ranks_waits_are_rows_of_a_ranks_death(machine, name, diagnosis):
    staging, counters = staged_cgroup(machine)
    nccl = SIMULATED / "nccl"
    program = machine.build("ranks.c", parts=[nccl / "libnccl.so.2"], flags=[f"-Wl,-rpath,{nccl}"])
    for node in ("nvidiactl", "nvidia0", "nvidia-uvm"):
        (staging["STAGED_ROOT"] / "dev").mkdir(exist_ok=True)
        (staging["STAGED_ROOT"] / "dev" / node).touch()
    run = machine.gpushim(
        "run", "--hang=0.3", "--", program, name, COUNTERS=counters, PATIENCE=4, **staging
    )
    print(run.stderr)
    summary = run.stderr[run.stderr.index(" of CUDA failure") :]
    assert (summary.count(f"[{diagnosis}]"), "gpushim: 1 cause " in run.stderr) == (1, True)
    assert "  then " in summary and "rank 2" in summary


def test_pinned_memory_is_listed_by_line(machine):
    staging, counters = staged_cgroup(machine)
    for node in ("nvidiactl", "nvidia0", "nvidia-uvm"):
        (staging["STAGED_ROOT"] / "dev").mkdir(exist_ok=True)
        (staging["STAGED_ROOT"] / "dev" / node).touch()
    command = machine.build("unseen_faults.cu"), "pins", *hog(counters)
    run = machine.gpushim("run", "--", *command, **staging)
    assert "300.00 MiB  cudaMallocHost at pins() unseen_faults.cu" in run.stderr
    assert "pin less memory there" in run.stderr
