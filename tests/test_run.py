"""gpushim run, around the real test runners."""

import os
import pty
import re
import signal
import subprocess
import sys
import textwrap
import time

import pytest
from harness.places import COMMAND, SHIM

pytestmark = pytest.mark.native


@pytest.fixture
def wrong_arch(machine):
    return machine.build("wrong_arch.cu", targets="sm_{other}")


def test_healthy_command_is_left_alone(machine):
    run = machine.gpushim("run", "--", "sh", "-c", "cat; echo out >&2; exit 7", stdin="in\n")
    assert (run.status, run.stdout, run.stderr) == (7, "in\n", "out\n")


def test_clean_run_leaves_a_log_to_report_on(machine):
    machine.gpushim("run", "--json=clean.jsonl", "true")
    run = machine.gpushim("report", "clean.jsonl")
    assert (run.status, "no findings" in run.stdout) == (0, True)


def test_death_by_signal_is_passed_on(machine):
    assert machine.gpushim("run", "sh", "-c", "kill -SEGV $$").status == -signal.SIGSEGV


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGUSR1])
def test_signal_reaches_the_command(machine, number):
    script = f"import signal,sys,time; signal.signal({number:d}, lambda *_: sys.exit(9))"
    script += "; print(flush=True); time.sleep(60)"
    with subprocess.Popen(
        [COMMAND, "run", sys.executable, "-c", script], stdout=subprocess.PIPE
    ) as process:
        process.stdout.readline()
        process.send_signal(number)
    assert process.returncode == 9


def test_signal_to_the_group_arrives_once(machine):
    """Real-time signals are queued in order, so the second one ends the count."""
    script = """
        import signal
        both = {signal.SIGRTMIN, signal.SIGRTMIN + 1}
        signal.pthread_sigmask(signal.SIG_BLOCK, both)
        print(flush=True)
        while signal.sigwait(both) == signal.SIGRTMIN:
            print("got it")
    """
    command = [COMMAND, "run", sys.executable, "-c", textwrap.dedent(script)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as process:
        process.stdout.readline()
        os.killpg(process.pid, signal.SIGRTMIN)
        process.send_signal(signal.SIGRTMIN + 1)
        assert process.stdout.read() == b"got it\n"


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [("./absent", 127, "No such file"), ("/etc/passwd", 126, "denied")],
)
def test_command_that_cannot_run(machine, command, status, message):
    run = machine.gpushim("run", "--", command)
    assert (run.status, message in run.stderr) == (status, True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "needs a command"),
        (["--level", "loud", "true"], "--level loud: it is not one of: off"),
        (["--synk", "true"], "did you mean --sync?"),
        (["--json", "--", "true"], "--json needs a value"),
        (["--json=-", "true"], "takes a file's name"),
        (["--suppress=bad-size no-driver", "true"], "put a comma between rules"),
        (["--level=off", "--fail-on-finding", "true"], "has no effect"),
        (["--json"], "--json needs a value"),
        (["--suppress", "wrong_arch", "true"], "did you mean wrong-arch?"),
        (["--sync=1", "true"], "takes no value"),
        (["--fail-on-finding=0", "true"], "--fail-on-finding takes no value"),
        (["--fail-on-findings", "true"], "did you mean --fail-on-finding?"),
        (["--suppress=code=1,@rules", "true"], "such as call=NAME, or give only @FILE"),
    ],
)
def test_wrong_usage(machine, arguments, message):
    run = machine.gpushim("run", *arguments, sanitized=True)
    assert (run.status, message in run.stderr) == (2, True), run.stderr


@pytest.mark.any_driver
def test_one_cause_is_explained_once_whatever_becomes_of_stderr(machine, wrong_arch):
    script = f"cd /; {wrong_arch}; {wrong_arch} 2>/dev/null; {wrong_arch} again"
    run = machine.gpushim(
        "run", "--json", "log.jsonl", "--", "sh", "-c", script, TMPDIR=machine.folder
    )
    print(run.stderr)
    assert (run.status, run.stderr.count("error["), len(run.findings)) == (0, 1, 3)
    assert "3 times, in 3 processes" in run.stderr
    assert f"{wrong_arch} again\n" in run.stderr
    assert not list(machine.folder.glob("gpushim-*"))


def test_fail_on_finding(machine, wrong_arch):
    assert machine.gpushim("run", "--fail-on-finding", wrong_arch).status == 1
    assert (
        machine.gpushim("run", "--fail-on-finding", "sh", "-c", f"{wrong_arch}; exit 5").status == 5
    )
    quiet = machine.gpushim("run", "--fail-on-finding", "--suppress=wrong-arch", wrong_arch)
    assert (quiet.status, quiet.stderr) == (0, "")


def test_suppress_option_adds_to_the_variable(machine, wrong_arch):
    run = machine.gpushim(
        "run", "--suppress", "bad-size", wrong_arch, GPUSHIM_SUPPRESS="wrong-arch"
    )
    assert run.stderr == ""


def test_live_findings_come_twice(machine, wrong_arch):
    assert machine.gpushim("run", "--live", wrong_arch).stderr.count("error[wrong-arch]") == 2


def test_mistyped_variable_is_named_once(machine):
    run = machine.gpushim("run", "sh", "-c", "/bin/true; /bin/true", GPUSHIM_LEVL="all")
    assert run.stderr.count("\n") == 1


def test_killed_process_keeps_its_findings_held_ones_too(machine):
    script = "import ctypes, os; ctypes.CDLL('libcuda.so.1').cuInit(0); os.kill(os.getpid(), 9)"
    run = machine.gpushim("run", sys.executable, "-c", script, CUDA_VISIBLE_DEVICES="gpu0")
    assert (run.status, run.stderr.count("error[no-device]")) == (-9, 1)
    held = machine.gpushim(
        "run", "--fail-on-finding", sys.executable, "-c", script, CUDA_VISIBLE_DEVICES=""
    )
    assert re.fullmatch(r"gpushim: may be unrelated: \[no-device\] .*\n", held.stderr)
    passed = machine.gpushim(
        "run",
        "--fail-on-finding",
        sys.executable,
        "-c",
        script.rpartition(";")[0],
        CUDA_VISIBLE_DEVICES="",
    )
    assert (passed.status, passed.stderr) == (0, "")


def test_existing_preload_is_kept(machine):
    other = machine.compile("namesakes.c", name="libother.so")
    run = machine.gpushim("run", "sh", "-c", "echo $LD_PRELOAD", ALSO_PRELOAD=other)
    assert run.stdout == f"{SHIM}:{other}\n"


def test_address_sanitizer_build(machine):
    program = machine.compile("lookups.c", "-fPIC", "-fsanitize=address")
    run = machine.gpushim("run", "setarch", "-R", program, "by_dlsym")
    assert (run.status, run.stderr.count("error[no-context]")) == (0, 1)


@pytest.mark.parametrize(("variables", "coloured"), [({}, True), ({"NO_COLOR": 1}, False)])
@pytest.mark.parametrize("wrapper", [[], [COMMAND, "run"]], ids=["preloaded", "run"])
def test_colour_on_a_terminal(machine, wrong_arch, wrapper, variables, coloured):
    terminal, screen = pty.openpty()
    machine.run(
        *wrapper,
        wrong_arch,
        preload=not wrapper,
        stderr=screen,
        **{"TERM": "xterm", "NO_COLOR": None} | variables,
    )
    assert (b"\033[1;31mgpushim: error[wrong-arch]" in os.read(terminal, 9999)) == coloured


@pytest.mark.parametrize("wrapper", [[], ["timeout", "50"]], ids=["alone", "in its own group"])
def test_command_has_the_terminal(wrapper):
    pid, terminal = pty.fork()
    if not pid:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # a shell's background jobs ignore it
        script = "test -t 0 && echo ready && exec sleep 60"
        os.execv(COMMAND, [COMMAND, "run", *wrapper, "sh", "-c", script])
    assert b"ready" in os.read(terminal, 99)
    time.sleep(0.2)
    os.write(terminal, b"\003")
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == -signal.SIGINT


def test_log_that_cannot_be_made_is_named_at_the_start(machine):
    run = machine.gpushim("run", "--json", "absent/log.jsonl", "--", "true")
    assert run.status == 0
    assert "absent/log.jsonl: No such file or directory" in run.stderr
    for directory, warns in [("absent", True), (".", False), ("%h", False)]:
        run = machine.gpushim("run", "--json", f"{directory}/%r.jsonl", "--", "true")
        assert ("cannot create logs in" in run.stderr, run.status) == (warns, 0)


@pytest.mark.thorough
def test_ctest(machine, wrong_arch):
    tests = [f"add_test(case{number} {wrong_arch} {number})" for number in range(12)]
    (machine.folder / "CTestTestfile.cmake").write_text("\n".join(tests))
    run = machine.gpushim("run", "--fail-on-finding", "--", "ctest", "-j3")
    assert "100% tests passed" in run.stdout
    assert (run.status, run.stderr.count("error[")) == (1, 1)
    assert "12 times, in 12 tests, in 12 processes" in run.stderr


SUITE = """
    import ctypes
    import pytest

    cuda = ctypes.CDLL("libcuda.so.1")
    pointer = ctypes.c_void_p()

    @pytest.fixture(autouse=True)
    def context():
        cuda.cuInit(0)
        cuda.cuDevicePrimaryCtxRetain(ctypes.byref(pointer), 0)
        cuda.cuCtxSetCurrent(pointer)
"""


def pytest_under_run(machine, tests, *options, **variables):
    (machine.folder / "test_it.py").write_text(textwrap.dedent(SUITE) + textwrap.dedent(tests))
    run = machine.gpushim(
        "run", "--", sys.executable, "-m", "pytest", "-p", "no:cacheprovider", *options, **variables
    )
    print(run.stderr)
    return run


@pytest.mark.parametrize("options", [[], ["-n2"]], ids=["alone", "xdist"])
def test_pytest(machine, options):
    tests = """
    @pytest.mark.parametrize("number", range(40))
    def test_allocates(number):
        assert cuda.cuMemAlloc_v2(ctypes.byref(pointer), ctypes.c_size_t(number % 2)) == 0
    """
    run = pytest_under_run(machine, tests, *options)
    assert "20 failed, 20 passed" in run.stdout
    assert (run.status, run.stderr.count("error[")) == (1, 1)
    assert "20 times, in 20 tests" in run.stderr
    assert re.search(r"python +\S+/test_it.py:16 in test_allocates", run.stderr)
    # Which of xdist's workers fails first is a race.
    first = int(re.search(r"first +test_it.py::test_allocates\[(\d+)]\n", run.stderr)[1])
    assert first in (range(0, 40, 2) if options else [0])


def test_fault_is_blamed_on_the_test_that_launched_it(machine):
    tests = """
    def test_launches_and_does_not_wait():
        module, function = ctypes.c_void_p(), ctypes.c_void_p()
        cuda.cuModuleLoadData(ctypes.byref(module), b".version 7.0 .target sm_52 .entry bad() {}")
        cuda.cuModuleGetFunction(ctypes.byref(function), module, b"bad")
        assert cuda.cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, None, None, None) == 0

    @pytest.mark.parametrize("number", range(9))
    def test_innocent(number):
        assert cuda.cuCtxSynchronize() == 0
    """
    run = pytest_under_run(machine, tests, SIM_FAULT=710)
    assert run.stderr.count("error[") == 1
    assert "test_it.py::test_launches_and_does_not_wait caused it; the others" in run.stderr
    assert "in 9 tests" in run.stderr
    alone = tests.partition("\n\n")[0] + "\n        assert cuda.cuCtxSynchronize() == 0\n"
    assert "does_not_wait caused it\n" in pytest_under_run(machine, alone, SIM_FAULT=710).stderr


@pytest.mark.parametrize("tried_before", [True, False])
def test_blame_among_several_tests_is_no_surer_than_the_evidence(machine, tried_before):
    tests = f"""
    functions = {{}}

    def launch(name, argument):
        if name not in functions:
            module, functions[name] = ctypes.c_void_p(), ctypes.c_void_p()
            ptx = b".version 7.0 .target sm_52 .entry %s() {{}}" % name
            cuda.cuModuleLoadData(ctypes.byref(module), ptx)
            cuda.cuModuleGetFunction(ctypes.byref(functions[name]), module, name)
        arguments = ctypes.pointer(ctypes.pointer(ctypes.c_int(argument)))
        assert cuda.cuLaunchKernel(functions[name], 1, 1, 1, 1, 1, 1, 0, None, arguments, None) == 0

    def test_sound():
        launch(b"sum" if {tried_before} else b"fill", 0)
        assert cuda.cuCtxSynchronize() == 0

    def test_guilty():
        launch(b"traps", 4)

    def test_innocent():
        launch(b"sum", 0)
        assert cuda.cuCtxSynchronize() == 0
    """
    run = pytest_under_run(machine, tests)
    assert re.search("`traps` at .*, in test_it.py::test_guilty", run.stderr)
    assert re.search("`sum` at .*, in test_it.py::test_innocent", run.stderr)
    assert ("likely, test_it.py::test_guilty caused it" in run.stderr) == tried_before
    assert ("caused it" in run.stderr) == tried_before


@pytest.mark.thorough
def test_open_mpi(machine):
    program = machine.build("wrong_arch.cu", targets="sm_90")
    script = (
        f'[ $OMPI_COMM_WORLD_RANK -lt 2 ] || export SIM_GPUS="NVIDIA A100:80:40000"; exec {program}'
    )
    mpirun = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "4"]
    run = machine.gpushim("run", "--json", "rank-%r.jsonl", "--", *mpirun, "sh", "-c", script)
    assert (run.status, run.stderr.count("error[")) == (0, 1), run.stderr
    assert "2-3 (2 of the 4 that logged)" in run.stderr
    assert "only these ranks have GPU NVIDIA A100" in run.stderr
    assert machine.gpushim("report", *machine.folder.glob("rank-*")).stdout == run.stderr


def test_rules_from_a_file_with_a_byte_order_mark_join_others(machine):
    (machine.folder / "rules").write_text("bad-pointer\r\n", "utf-8-sig")
    command = machine.build("handling.cu"), "ignored_result"
    run = machine.gpushim("run", "--suppress=code=2", "--suppress=@rules", "--", *command)
    assert (run.status, run.stderr) == (0, "")


def test_directory_is_no_log(machine):
    assert "is a directory; for a log" in machine.gpushim("run", "--json", ".", "--", "true").stderr


def test_help_takes_a_command(machine):
    assert machine.gpushim("help", "run").stdout == machine.gpushim("run", "--help").stdout


def test_report_says_that_it_left_handled_errors_out(machine):
    machine.run(machine.build("handling.cu"), "expected_error")
    (machine.folder / "log.jsonl").rename(machine.folder / "job.jsonl")
    assert "only errors that the program handled" in machine.gpushim("report", "job.jsonl").stdout
