"""GPUSHIM_EXACT, and `gpushim report` on core dumps."""

import os
import re
import shutil
import subprocess

import pytest
from harness.places import ROOT

DUMPS = ROOT / "tests/dumps"
CODES = {"null": 700, "misaligned": 716, "assert": 710, "trap": 719}
# The kernel and the line of each dump in tests/dumps.
PLACES = {
    "null": ("store(long*)", "after_fault.cu:9"),
    "misaligned": ("store(long*)", "after_fault.cu:9"),
    "assert": ("asserts(int)", "after_fault.cu:18"),
    "trap": ("traps(int)", "after_fault.cu:23"),
}


def program(machine):
    return machine.build("after_fault.cu", targets="sm_{own} -lineinfo")


def exact(machine, fault="null"):
    dump = {"SIM_DUMP": DUMPS / f"{fault}.core"} if machine.simulated else {}
    return {"GPUSHIM_EXACT": 1, "KERNEL_MODULE": 1, "TMPDIR": machine.folder, **dump}


@pytest.mark.any_driver
@pytest.mark.parametrize(
    ("fault", "wait"),
    [
        *[(fault, "copy") for fault in CODES],
        *[("null", wait) for wait in ("stream", "event", "poll", "free")],
        ("assert", "stream"),
    ],
)
def test_program_gets_the_errors_of_a_bare_run(machine, fault, wait):
    run = machine.run_unharmed(program(machine), fault, wait, **exact(machine, fault))
    print(run.stderr)
    assert set(re.findall(r"= (\d+)", run.stdout)) == {str(CODES[fault])}
    (finding,) = run.findings
    assert (finding["kernel"], finding["exact"]) == (PLACES[fault][0], True)
    assert fault == "assert" or PLACES[fault][1] in finding["text"]
    assert not list(machine.folder.glob("*.core"))


@pytest.mark.any_driver
@pytest.mark.parametrize("ending", ["exit", "reset"])
def test_fault_that_is_never_waited_for_leaves_no_dump(machine, ending):
    machine.run_unharmed(program(machine), "null", ending, **exact(machine))
    assert not list(machine.folder.glob("*.core"))


def test_no_other_user_can_read_the_dump(machine):
    run = machine.run(program(machine), "null", SIM_SHOW_DUMP_MODE=1, **exact(machine))
    assert "the dump's mode is 600\n" in run.stderr


@pytest.mark.real_gpu
@pytest.mark.parametrize(
    "scenario", ["heap_exhausted", "no_shared_size", "host_pointer", "null_pointer"]
)
def test_program_that_leaves_at_once_keeps_its_status(machine, scenario):
    command = machine.build("leaves_at_once.cu", targets="sm_{own} -lineinfo")
    bare = machine.run(command, scenario, preload=False)
    assert bare.status == 1
    for _ in range(3):
        run = machine.gpushim("run", "--exact", "--", command, scenario, TMPDIR=machine.folder)
        print(run.stderr)
        assert (run.status, run.stdout) == (1, bare.stdout)
        assert re.findall(r"error\[(.*?)]", run.stderr) == ["device-fault"]
        assert not list(machine.folder.glob("*.core"))


@pytest.mark.any_driver
def test_healthy_program_is_silent(machine):
    assert "= 7" not in machine.run_silent(program(machine), "stream", **exact(machine)).stdout


@pytest.mark.parametrize(
    ("variables", "arguments", "why"),
    [
        ({"CUDA_COREDUMP_FILE": "mine.core"}, [], "the environment has its own core dump settings"),
        ({"CUDA_INJECTION64_PATH": "tool.so"}, [], "with a profiler"),
        ({"SIM_MPS": 1}, [], "under MPS"),
        ({"KERNEL_MODULE": 0}, [], "does not report faults here"),
        ({}, ["own_dump"], "the program has its own core dump settings"),
    ],
)
def test_it_says_once_why_it_stays_off(machine, variables, arguments, why):
    command = program(machine)
    run = machine.run_unharmed(command, "null", *arguments, **exact(machine) | variables)
    assert (run.stderr.count("GPUSHIM_EXACT: "), why in run.stderr) == (1, True)
    assert run.diagnoses == ["device-fault"]


@pytest.mark.parametrize("fault", PLACES)
def test_report_explains_a_dump(machine, fault):
    run = machine.gpushim("report", DUMPS / f"{fault}.core", sanitized=True)
    kernel, line = PLACES[fault]
    assert (run.status, run.stderr) == (0, "")
    assert f"error[device-fault]: kernel `{kernel}`" in run.stdout
    assert line in run.stdout
    assert fault != "misaligned" or "(37,0,0) of block (3,0,0)" in run.stdout


@pytest.mark.native
@pytest.mark.parametrize(
    "packing", ["gzip <a.core >x", "tar cf x a.core job.jsonl", "gzip a.core; tar cjf x a.core.gz"]
)
def test_report_explains_a_packed_dump(machine, packing):
    shutil.copy(DUMPS / "misaligned.core", machine.folder / "a.core")
    shutil.copy(ROOT / "tests/golden/schema-1.jsonl", machine.folder / "job.jsonl")
    subprocess.run(packing, shell=True, cwd=machine.folder, check=True)
    run = machine.gpushim("report", "x", sanitized=True)
    assert (run.status, run.stderr, PLACES["misaligned"][1] in run.stdout) == (0, "", True)


def test_dump_that_was_cut_short_is_refused(machine):
    cut = machine.folder / "cut.core"
    cut.write_bytes((DUMPS / "null.core").read_bytes()[:3000])
    run = machine.gpushim("report", cut, sanitized=True)
    assert (run.status, run.stdout) == (2, "")
    assert "cut.core: this GPU core dump is truncated" in run.stderr


@pytest.mark.native
def test_huge_dump_is_not_read_whole(machine):
    huge = shutil.copy(DUMPS / "misaligned.core", machine.folder / "huge.core")
    os.truncate(huge, 200 << 30)
    assert PLACES["misaligned"][1] in machine.gpushim("report", huge).stdout


@pytest.mark.real_gpu
@pytest.mark.parametrize("fault", ["misaligned", "assert", "trap"])
def test_report_agrees_with_cuda_gdb_on_a_users_own_dump(machine, fault):
    command = program(machine)
    if not machine.only_build and not shutil.which("cuda-gdb"):
        pytest.skip("cuda-gdb is not installed")
    dump = machine.folder / "own.core"
    machine.run(
        command, fault, preload=False, CUDA_ENABLE_COREDUMP_ON_EXCEPTION=1, CUDA_COREDUMP_FILE=dump
    )
    debugger = ["cuda-gdb", "-batch", "-ex", f"target cudacore {dump}", "-ex", "backtrace"]
    told = subprocess.run(debugger, capture_output=True, text=True, check=False).stdout
    report = machine.gpushim("report", dump).stdout
    print(told, report, dump.stat().st_size)
    # For an assert, cuda-gdb gives the line after it.
    assert (
        PLACES[fault][1] if fault == "assert" else re.search(r"after_fault.cu:\d+", told)[0]
    ) in report
    block, thread = re.search(r"block (\(.*?\)), thread (\(.*?\))", told).groups()
    assert f"{thread} of block {block}" in report
