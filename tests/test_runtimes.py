"""However a program is linked to CUDA, and whether or not it has symbols."""

import pytest
from cases.case import EVERY_RUNTIME, RUNTIMES_12_AND_13
from harness import programs, toolkits
from harness.places import SIMULATED
from harness.programs import SHARED_11, SHARED_12, SHARED_13, STATIC_11, STATIC_13

pytestmark = pytest.mark.any_driver


@pytest.mark.parametrize("runtime", [*EVERY_RUNTIME, STATIC_11], ids=str)
@pytest.mark.parametrize("stripped", [False, True], ids=["named", "stripped"])
def test_unchecked_launch_is_seen(machine, runtime, stripped):
    program = machine.build("wrong_arch.cu", runtime, "sm_{other}")
    run = machine.run_unharmed(toolkits.stripped(program) if stripped else program)
    print(run.stderr)
    (finding,) = run.findings
    assert (run.status, finding["diagnosis"], finding["library"]) == (0, "wrong-arch", str(program))
    assert [target["target"] for target in finding["image"]["targets"]] == [
        machine.targets("sm_{other}")
    ]
    assert "`add_one(int*)`" in run.stderr
    assert "repeated" not in run.stderr


@pytest.mark.parametrize("source", ["wrong_arch.cu", "wrong_context.cu"])
@pytest.mark.parametrize("loading", ["LAZY", "EAGER"])
@pytest.mark.thorough
def test_static_runtime_11_is_silent_when_healthy(machine, source, loading):
    machine.run_silent(machine.build(source, STATIC_11), "--fixed", CUDA_MODULE_LOADING=loading)


@pytest.mark.thorough
def test_static_runtime_11_shows_context_errors(machine):
    assert machine.run_unharmed(machine.build("wrong_context.cu", STATIC_11)).diagnoses == [
        "wrong-context"
    ]


@pytest.mark.parametrize("runtime", RUNTIMES_12_AND_13, ids=str)
@pytest.mark.parametrize("fits", [True, False], ids=["sound", "wrong-arch"])
def test_nccl_probe_is_told_from_a_launch_in_a_stripped_program(machine, runtime, fits):
    nccl = programs.objects("nccl_like.cu", runtime.toolkit, machine.targets("sm_{other}"))
    program = machine.build(
        "uses_nccl.cu", runtime, "sm_{own}" if fits else "sm_{other}", parts=nccl
    )
    run = machine.run_unharmed(toolkits.stripped(program))
    assert [finding["code"] for finding in run.held] == [209]
    assert run.diagnoses == ([] if fits else ["wrong-arch"])
    assert "nccl" not in run.stderr.replace("uses_nccl", "").replace(str(machine.folder), "")
    assert ("`train()`" in run.stderr) != fits


@pytest.mark.parametrize("runtime", [SHARED_13, SHARED_12], ids=str)
def test_probe_is_held_until_a_launch_fails(machine, runtime):
    program = machine.build("launches.cu", runtime, "sm_{other}")
    assert [finding["call"] for finding in machine.run_silent(program, "probe").held] == [
        "cudaFuncGetAttributes"
    ]
    run = machine.run_unharmed(program, "probe_then_launch")
    assert [(finding["diagnosis"], finding["call"]) for finding in run.findings] == [
        ("wrong-arch", "cudaLaunchKernel")
    ]


@pytest.mark.real_gpu
@pytest.mark.parametrize("runtime", [STATIC_13, SHARED_13], ids=str)
@pytest.mark.parametrize(
    ("source", "targets"), [("wrong_context.cu", "sm_{own}"), ("wrong_arch.cu", "sm_{other}")]
)
def test_per_thread_streams(machine, runtime, source, targets):
    run = machine.run_unharmed(
        machine.build(source, runtime, targets + " --default-stream=per-thread")
    )
    assert run.diagnoses == [source.removesuffix(".cu").replace("_", "-")]


@pytest.mark.parametrize("runtime", RUNTIMES_12_AND_13, ids=str)
def test_rdc_runs_from_the_ptx_of_its_objects(machine, runtime):
    machine.run_silent(machine.build("wrong_arch.cu", runtime, "-rdc=true sm_75 compute_75"))


@pytest.mark.parametrize(
    ("name", "deep", "is_seen"),
    [("libown.so", None, True), ("libnppc.so.13", None, False), ("libnppc.so.13", 1, True)],
)
def test_runtime_in_an_nvidia_library_is_watched_only_with_deep(machine, name, deep, is_seen):
    library = machine.build("in_a_library.cu", name=name, flags=["-shared"])
    program = machine.compile("opens_and_calls.c")
    run = machine.run_unharmed(program, library, "entry", GPUSHIM_DEEP=deep, GPUSHIM_LEVEL="all")
    assert ("bad-pointer" in run.stderr, run.status) == (is_seen, 0)


def simulated_only(machine):
    if not machine.simulated:
        pytest.skip("it needs the simulated driver's own table")


def test_table_of_another_shape_is_left_alone(machine):
    simulated_only(machine)
    run = machine.run_unharmed(machine.build("handling.cu"), "oversized_symbol", SIM_LONGER_TABLE=8)
    (line,) = run.stderr.splitlines()
    assert (run.findings, "are not seen" in line) == ([], True)


def test_profiler_gets_the_same_calls_as_without_the_shim(machine):
    simulated_only(machine)
    profiler = machine.compile(
        "early_profiler.c",
        SIMULATED / "libcupti.so.13",
        SIMULATED / "libcuda.so.1",
        name="libearly.so",
    )
    run = machine.run_unharmed(
        machine.build("handling.cu"), "oversized_symbol", ALSO_PRELOAD=profiler
    )
    assert (run.diagnoses, "profiled 6 halves" in run.stdout) == (["bad-pointer"], True), run.stdout


@pytest.mark.parametrize("runtime", RUNTIMES_12_AND_13, ids=str)
def test_checked_launch_is_not_called_unchecked(machine, runtime):
    run = machine.run_unharmed(machine.build("limits.cu", runtime), "block_too_big")
    assert run.diagnoses == ["launch-config"]
    assert "never checked" not in run.stderr


@pytest.mark.parametrize("runtime", [*RUNTIMES_12_AND_13, SHARED_11], ids=str)
def test_driver_links_what_the_device_link_left_out(machine, runtime):
    machine.run_silent(
        machine.build("wrong_arch.cu", runtime, "-rdc=true sm_{own}", link_targets="sm_75")
    )
