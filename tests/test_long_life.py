"""A process that has lived for weeks: its last failure is reported as its first would have been."""

import re
import signal
import sys
from functools import partial

import pytest
from harness.markers import marked_line
from harness.places import SIMULATED

pytestmark = pytest.mark.native
place = partial(marked_line, "long_life.c")


@pytest.fixture
def program(machine):
    return machine.compile("long_life.c", SIMULATED / "libcuda.so.1")


def last_report(text):
    report = text.rpartition("gpushim: error")[2]
    print(report)
    return report


@pytest.mark.parametrize(
    ("scenario", "marker"),
    [
        ("per_thread_streams", "FAULT"),
        ("streams", "FAULT"),
        pytest.param("launches", "FAULT", marks=pytest.mark.thorough),
        ("plug_ins", "PLUG_IN"),
        pytest.param("graphs", "CAPTURED", marks=pytest.mark.thorough),
    ],
)
def test_fault_has_one_suspect_and_its_launch(machine, program, scenario, marker):
    machine.compile("long_life.c", SIMULATED / "libcuda.so.1", name="libplug_in.so")
    run = machine.run(program, scenario)
    (finding,) = run.findings
    assert [suspect["kernel"] for suspect in finding["suspects"]] == ["traps"]
    assert place(marker) in last_report(run.stderr)


@pytest.mark.parametrize(
    ("scenario", "words"),
    [
        pytest.param(
            "call_stacks", [place("ALLOCATED"), place("FREED")], marks=pytest.mark.thorough
        ),
        ("dead_handles", ["destroyed", place("DESTROYED")]),
        ("contexts", ["[wrong-context]", place("OTHER_CONTEXT")]),
        ("captures", ["[capture-broken]", place("BEGUN")]),
        ("code", ["[missing-symbol]", "kernel_320"]),
        ("failing_threads", ["123.00 GiB"]),
        ("other_thread_recovers", ["123.00 GiB"]),
    ],
)
def test_last_failure_has_its_own_facts(machine, program, scenario, words):
    plain = machine.run(program, scenario).stderr
    for text in (plain, machine.gpushim("run", "--", program, scenario).stderr):
        assert [word for word in words if word not in last_report(text)] == []


@pytest.mark.parametrize("name", ["app", "cudnn/libcudnn_probes"], ids=["errors", "probes"])
@pytest.mark.thorough
def test_fault_after_ten_thousand_causes(machine, name):
    program = machine.build("long_life.c", name=name)
    run = machine.gpushim("run", "--fail-on-finding", "--json=job.jsonl", "--", program, "causes")
    assert run.status == 1
    for text in (run.stderr, machine.gpushim("report", "job.jsonl").stdout):
        assert re.search(r"error\[device-fault].*\n  likely +kernel `traps`", text)


@pytest.mark.parametrize("rounds", [1, pytest.param(100_000, marks=pytest.mark.thorough)])
def test_held_failure_that_was_recovered_from_is_shown_when_it_is_fatal(machine, program, rounds):
    run = machine.run(program, "recoveries", str(rounds))
    assert len(run.lines) < 100
    reported = machine.gpushim(
        "report", (machine.folder / "log.jsonl").rename(machine.folder / "a")
    )
    under_run = machine.gpushim("run", "--", program, "recoveries", str(rounds))
    for text in (run.stderr, reported.stdout, under_run.stderr):
        assert (text.count("error["), "123.00 GiB" in last_report(text)) == (1, True)


@pytest.mark.parametrize(
    ("scenario", "marker"), [("slow_waits", "BLOCKED"), ("host_functions", "QUEUED")]
)
def test_hang_is_reported_at_once(machine, program, scenario, marker):
    run = machine.run(program, scenario, GPUSHIM_HANG=0.1)
    assert run.status == -signal.SIGALRM
    assert place(marker) in last_report(run.stderr)


def test_hang_is_shown_after_its_twin_has_returned(machine, program):
    before, after = machine.run(program, "one_of_two_returns", GPUSHIM_HANG=0.2).stderr.split(
        "slow, not stuck"
    )
    assert (before.count("error[hang]"), after.count("error[hang]")) == (1, 1)


@pytest.mark.thorough
def test_log_of_errors_that_are_recovered_from_is_bounded(machine, program):
    assert len(machine.run(program, "unheld_recoveries").lines) < 3 * 4096 + 100


@pytest.mark.thorough
def test_log_stops_growing_while_slow_waits_end_well(machine, program):
    first, second, third, _ = machine.run(program, "healthy_waits").stdout.split()
    assert 0 < int(first) <= int(second) == int(third)


@pytest.mark.thorough
def test_straggler_after_ten_thousand_communicators(machine):
    nccl = SIMULATED / "nccl"
    program = machine.build(
        "many_communicators.c", parts=[nccl / "libnccl.so.2"], flags=[f"-Wl,-rpath,{nccl}"]
    )
    run = machine.gpushim("run", "--hang=0.5", "--", program, PATIENCE=60)
    assert "for ncclAllReduce #6 while rank 3 was in " in run.stderr


PYTHON_LINES = """import ctypes
cuda, memory = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
cuda.cuInit(0)
cuda.cuDevicePrimaryCtxRetain(ctypes.byref(memory), 0)
cuda.cuCtxSetCurrent(memory)
def branch(depth):
    if not depth:
        return cuda.cuMemAlloc_v2(ctypes.byref(memory), 256) or cuda.cuMemFree_v2(memory)
{}
branch(6)
cuda.cuMemAlloc_v2(ctypes.byref(memory), 8192)
cuda.cuMemFree_v2(memory)
cuda.cuMemFree_v2(memory)
""".format("\n".join(["    branch(depth - 1)"] * 10))


@pytest.mark.thorough
def test_python_line_after_a_million_others(machine):
    (machine.folder / "job.py").write_text(PYTHON_LINES)
    report = last_report(machine.run(sys.executable, "job.py").stderr)
    last = len(PYTHON_LINES.splitlines())
    assert set(re.findall(r"job\.py:(\d+)", report)) == {str(last - back) for back in range(3)}
