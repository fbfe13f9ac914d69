"""The failure that mattered is shown, and those that were handled are not."""

import itertools
import re
import signal
import sys
from xml.etree import ElementTree

import pytest
from harness import toolkits
from harness.places import EMULATOR, ROOT, SIMULATED
from harness.programs import SHARED_13, STATIC_11, STATIC_13

RUNTIMES = pytest.mark.parametrize("runtime", [STATIC_13, SHARED_13], ids=str)
FATAL = {
    "registered_twice": ("bad-argument", "still registered"),
    "fabric_handle": ("bad-argument", "no IMEX channel"),
    "newer_attribute": ("unexplained", "cuDeviceGetAttribute failed"),
    "shared_memory_probe": ("launch-config", "call cudaGetLastError()"),
    "graph_update": ("bad-argument", "call cudaGetLastError()"),
    "static_destructor": ("after-shutdown", "before main returns"),
}
LEAKS = ("shared_memory_probe", "graph_update")


@pytest.mark.any_driver
@RUNTIMES
@pytest.mark.parametrize("scenario", FATAL)
def test_held_failure_that_ends_the_program_is_shown_in_full(machine, runtime, scenario):
    run = machine.run_unharmed(machine.build("fates.cu", runtime), scenario)
    print(run.stderr)
    diagnosis, words = FATAL[scenario]
    consequence = ["stale-error"] if scenario in LEAKS else []
    assert (run.status, run.diagnoses) == (1, [diagnosis, *consequence])
    assert words in run.stderr
    assert "may be unrelated" not in run.stderr


@pytest.mark.any_driver
@pytest.mark.native
@RUNTIMES
@pytest.mark.parametrize("scenario", FATAL)
def test_failure_that_was_recovered_from_is_never_shown(machine, runtime, scenario):
    program = machine.build("fates.cu", runtime)
    run = machine.gpushim("run", "--fail-on-finding", "--", program, scenario, "--fixed")
    assert (run.status, run.stderr) == (0, "")
    run = machine.run(program, scenario, "--fixed", "--then-fail")
    assert (run.status, run.findings, run.stderr) == (5, [], "")
    assert machine.gpushim("run", "--", program, scenario, "--fixed", "--then-fail").stderr == ""


@pytest.mark.parametrize("scenario", ["registered_twice", "static_destructor"])
@pytest.mark.parametrize("way", ["--quick-exit", "--abort", "--assert"])
def test_program_that_skips_its_exit_handlers(machine, scenario, way):
    assert machine.run_unharmed(machine.build("fates.cu"), scenario, way).diagnoses == [
        FATAL[scenario][0]
    ]


@pytest.mark.native
def test_run_shows_what_a_killed_command_was_holding(machine):
    run = machine.gpushim("run", "--", machine.build("fates.cu"), "registered_twice", "--kill")
    assert (run.status, run.stderr.count("error[bad-argument]")) == (-signal.SIGKILL, 1)


def errors_at_gate(machine, *command):
    if EMULATOR:  # there `run` cannot start a program, so `report` judges its log
        log = machine.folder / "gate.jsonl"
        log.write_text("")
        assert machine.run(*command, GPUSHIM_JSON=log).status == 0
        run = machine.gpushim("report", log)
        assert run.status == 0, run.stderr
        return re.findall(r"error\[(.*?)]", run.stdout)
    run = machine.gpushim("run", "--fail-on-finding", "--", *command)
    found = re.findall(r"error\[(.*?)]", run.stderr)
    assert run.status == 1 if found else (run.status, run.stderr) == (0, ""), command
    return found


@pytest.mark.any_driver
@pytest.mark.parametrize(
    ("runtime", "optimization", "stripped"),
    [
        *itertools.product([STATIC_13, SHARED_13], ["-O0", "-O3"], [False, True]),
        (STATIC_11, "-O3", True),
    ],
    ids=str,
)
def test_gate_fails_only_for_errors_that_the_program_did_not_handle(
    machine, runtime, optimization, stripped
):
    program = machine.build("handling.cu", runtime, "sm_{own} " + optimization)
    program = toolkits.stripped(program) if stripped else program
    expected = {
        "unchecked_launch": "launch-config",
        "cleared_after_another_launch": "launch-config",
        "cleared_after_a_copy": "launch-config",
        "only_peeked": "launch-config",
        "probed_then_unchecked": "launch-config",
        "missed_then_probed": "launch-config",
        "one_check_for_two_launches": None,
        "ignored_result": "bad-pointer",
        "checked_then_ignored": "bad-pointer",
        "sloppy_test_and_another": "bad-pointer",
        "oversized_symbol": "bad-pointer",
        "expected_error": None,
        "shrinks_until_it_fits": None,
        "tunes_the_block": None,
    }
    for scenario, diagnosis in expected.items():
        found = errors_at_gate(machine, program, scenario)
        assert found == ([diagnosis] if diagnosis else []), scenario


FRAMEWORK = """import ctypes
cuda, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
cuda.cuInit(0)
cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
cuda.cuCtxSetCurrent(context)
def empty(gibibytes):
    if ctypes.CDLL("./libc10_cuda.so").allocate(ctypes.c_size_t(int(gibibytes * 2**30))):
        raise MemoryError
def fits(gibibytes):
    try:
        empty(gibibytes)
    except MemoryError:
        return False
    return True
"""
FINDER = "next(size for size in (160, 100, 70, 50) if size != 70 and fits(size))\n"
SUITE = """import pytest
from framework import empty, fits
def test_expects_it():
    assert not fits(200)
def test_expects_another():
    assert not fits(1 << 20)
def test_leaks():
    while LEAKS:
        empty(30)
"""


@pytest.fixture
def python(machine):
    machine.compile("framework.c", SIMULATED / "libcuda.so.1", name="libc10_cuda.so")
    (machine.folder / "site-packages").mkdir()
    (machine.folder / "site-packages/framework.py").write_text(FRAMEWORK)

    def run(script, *arguments, **variables):
        (machine.folder / "test_job.py").write_text(script)
        command = [sys.executable, "-B", *arguments, "test_job.py"]
        path = f"site-packages:{ROOT}/scripts"
        options = ["--fail-on-finding", "--json=job.jsonl"]
        done = machine.gpushim("run", *options, "--", *command, PYTHONPATH=path, **variables)
        print(done.stdout, done.stderr)
        return done

    return run


@pytest.mark.native
@pytest.mark.parametrize(("ending", "status"), [("", 0), ("{}['key']", 1)])
def test_batch_size_finder_is_no_finding(python, ending, status):
    run = python("from framework import *\n" + FINDER + ending)
    assert (run.status, "gpushim" in run.stderr) == (status, False)


@pytest.mark.native
@pytest.mark.parametrize(
    ("script", "headline"),
    [
        ("fits(256)\nwhile True: empty(3)", "3.00 GiB does not fit"),
        ("empty(50)\nfits(40)\nempty(1)\nempty(35)", "35.00 GiB does not fit"),
        (
            "empty(50)\nfor size in (40, 1, 35): fits(size) or size == 40 or exit(1)",
            "35.00 GiB does not fit",
        ),
    ],
    ids=["another_cause", "another_line", "same_line"],
)
def test_caught_error_does_not_stand_in_for_the_fatal_one(machine, python, script, headline):
    summary = python("from framework import *\n" + script).stderr
    assert (summary.count("error["), headline in summary) == (1, True)
    assert "reserved by PyTorch's cache" in summary
    assert "expandable_segments:True" in summary
    plain = machine.run(sys.executable, "-B", "test_job.py", PYTHONPATH="site-packages")
    assert headline in plain.stderr.split("error[")[-1].splitlines()[0]


@pytest.mark.native
@pytest.mark.parametrize("plug_in", [[], ["-p", "pytest_gpushim"]], ids=["alone", "plug-in"])
def test_errors_that_a_passing_suite_expects_are_no_findings(python, plug_in):
    run = python("LEAKS = False\n" + SUITE, "-m", "pytest", "-p", "no:cacheprovider", *plug_in)
    assert (run.status, run.stderr) == (0, "")


@pytest.mark.native
@pytest.mark.parametrize("workers", ["-n0", "-n2"])
def test_plug_in_puts_the_finding_in_its_tests_report(machine, python, workers):
    options = ["-p", "no:cacheprovider", "-p", "pytest_gpushim", "--junitxml=junit.xml", workers]
    run = python("LEAKS = True\n" + SUITE, "-m", "pytest", *options)
    (failure,) = ElementTree.parse(machine.folder / "junit.xml").iter("failure")
    for text in (
        run.stdout,
        run.stderr,
        failure.text,
        machine.gpushim("report", "job.jsonl").stdout,
    ):
        assert (text.count("error["), "30.00 GiB does not fit" in text) == (1, True)
    assert "test_expects" not in run.stderr
    assert "earlier" not in run.stderr


SERVER = """from framework import *
import os
empty(50)
for request in range(400):
    fits(40 + request % 7)
    empty(0.001)
try:
    empty(35)
finally:
    {}
"""


@pytest.mark.native
@pytest.mark.parametrize("ending", ["pass", "os.kill(os.getpid(), 9)"], ids=["exits", "killed"])
def test_fatal_error_after_hundreds_that_were_caught(machine, python, ending):
    summary = python(SERVER.format(ending)).stderr
    for text in (summary, machine.gpushim("report", "job.jsonl").stdout):
        assert (text.count("error["), "35.00 GiB does not fit" in text) == (1, True)
        assert "test_job.py:8" in text


UNRELATED = """from framework import empty, fits
def test_catches_it_and_fails_later():
    assert not fits(200)
    empty(1)
    assert 1 + 1 == 3
def test_in_parts(subtests):
    with subtests.test("expects it"):
        assert not fits(300)
    with subtests.test("arithmetic"):
        assert 1 + 1 == 3
"""


@pytest.mark.native
def test_memory_is_not_blamed_for_a_test_that_fails_of_something_else(python):
    run = python(UNRELATED, "-m", "pytest", "-p", "no:cacheprovider", "-p", "pytest_gpushim")
    assert (run.status, run.stdout.count("E       assert (1 + 1) == 3") > 0) == (1, True)
    assert "out-of-memory" not in run.stdout + run.stderr


@pytest.mark.native
@pytest.mark.parametrize("fails", [False, True])
def test_secret_in_a_tests_name_is_removed(machine, python, fails):
    (machine.folder / "ids.txt").write_text("postgres://me:Zq9s3cr3t@db/x password=Zq9s3cr3t")
    script = f"""import pytest, framework
@pytest.mark.parametrize("name", open("ids.txt").read().split())
def test_it(name):
    framework.empty({200 if fails else 1})
"""
    run = python(script, "-m", "pytest", "-p", "no:cacheprovider", "-p", "pytest_gpushim")
    assert (run.status, "test_it[password=REDACTED" in run.stderr) == (fails, fails)
    assert ("error[out-of-memory]" in run.stdout) == fails
    assert "Zq9" not in run.stderr + (machine.folder / "job.jsonl").read_text()


@pytest.mark.native
def test_suppression_by_test(python):
    run = python(
        "LEAKS = True\n" + SUITE,
        "-m",
        "pytest",
        "-p",
        "no:cacheprovider",
        GPUSHIM_SUPPRESS="test=*::test_expects*",
    )
    assert (run.stderr.count("error["), "test_expects" in run.stderr) == (1, False)


@pytest.mark.real_gpu
@RUNTIMES
@pytest.mark.parametrize("scenario", ["kernel_node", "occupancy"])
def test_wrong_arch_is_one_full_report(machine, runtime, scenario):
    run = machine.run(
        machine.build("real_only.cu", runtime, "sm_{other}"), scenario, GPUSHIM_LEVEL="trace"
    )
    print(run.stderr[-2500:])
    assert (run.status, run.diagnoses) == (1, ["wrong-arch"])


@pytest.mark.real_gpu
@pytest.mark.whole_gpu
@pytest.mark.parametrize("scenario", ["pool_in_use", "mapped_and_released", "pool_keeps_freed"])
def test_memory_of_this_process_is_not_blamed_on_others(machine, scenario):
    (finding,) = machine.run(machine.build("real_only.cu"), scenario).findings
    memory = finding["memory"]
    print(finding["text"], memory)
    assert "other processes" not in finding["text"]
    assert abs(memory["total"] - memory["free"] - memory["held"]) < 2 << 30


@pytest.mark.real_gpu
def test_graphs_own_memory_is_not_called_freed(machine):
    (finding,) = machine.run(machine.build("real_only.cu"), "graphs_own_memory").findings
    print(finding["text"])
    assert (finding["diagnosis"], "freed" in finding["text"]) == ("device-fault", False)
