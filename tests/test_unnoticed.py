"""A program, its parent and its terminal cannot tell that gpushim is there."""

import os
import pty
import select
import signal
import subprocess
import sys
import time

import pytest
from harness.places import COMMAND
from harness.programs import SHARED_13, STATIC_13

pytestmark = pytest.mark.native


@pytest.mark.thorough
@pytest.mark.parametrize("ending", ["return", "_exit", "abort", "assert"])
def test_musl_program_runs_unwatched(machine, ending):
    program = machine.compile("under_musl.c", compiler="musl-gcc")
    no_driver = {"LD_LIBRARY_PATH": None}
    run = machine.run_unharmed(program, ending, GPUSHIM_LEVEL="all", **no_driver)
    assert (run.stdout, "gpushim" in run.stderr) == ("0 1 0 1 -1\n", False)
    under_run = machine.gpushim("run", "--", program, ending, **no_driver)
    assert (under_run.status, "uses musl" in under_run.stderr) == (run.status, True)


@pytest.mark.thorough
@pytest.mark.parametrize("runtime", [STATIC_13, SHARED_13], ids=str)
def test_healthy_program_passes_valgrind(machine, runtime):
    program = machine.build("padded.cu", runtime)
    valgrind = ["valgrind", "-q", "--error-exitcode=9"]
    assert machine.run_silent(*valgrind, program).stderr == ""
    # Under valgrind on a busy machine, its loads of PTX really are slow.
    crowds = machine.build("crowds.c"), "healthy", "1"
    assert machine.run_silent(*valgrind, *crowds, GPUSHIM_SUPPRESS="slow-jit").stderr == ""


class Terminal:
    """An interactive bash. Each marker is computed, so that the input's echo cannot match it."""

    def __init__(self):
        self.pid, self.screen = pty.fork()
        if not self.pid:
            os.execvp("bash", ["bash", "--norc", "-i"])

    def type(self, keys, until):
        os.write(self.screen, keys.encode())
        seen, deadline = "", time.monotonic() + 30
        while until not in seen:
            assert time.monotonic() < deadline, f"no {until!r} in {seen!r}"
            if select.select([self.screen], [], [], 1)[0]:
                seen += os.read(self.screen, 4096).decode(errors="replace")


@pytest.fixture
def terminal():
    shell = Terminal()
    yield shell
    os.close(shell.screen)
    os.kill(shell.pid, signal.SIGKILL)
    os.waitpid(shell.pid, 0)


@pytest.mark.parametrize("name", ["STOP", "TSTP"])
def test_command_that_stops_itself(terminal, name):
    terminal.type(f"{COMMAND} run sh -c 'kill -{name} $$; echo on$((1+1))'\n", until="Stopped")
    terminal.type("fg\n", until="on2")


def test_ctrl_z(terminal):
    script = "echo up$((1+1)); read word; echo got$word"
    terminal.type(f"{COMMAND} run sh -c '{script}'\n", until="up2")
    terminal.type("\x1a", until="Stopped")
    terminal.type("fg\n", until="got$word")
    terminal.type("7\n", until="got7")


def test_shell_that_suspends_gets_its_terminal_back(terminal):
    terminal.type(f"INNER=5 PS1='inner''> ' {COMMAND} run bash --norc -i\n", until="inner> ")
    terminal.type("suspend\n", until="Stopped")
    terminal.type("fg\n", until="inner> ")
    terminal.type("echo is$((INNER+1))\n", until="is6")


@pytest.mark.parametrize(("number", "status"), [(signal.SIGCONT, 4), (signal.SIGKILL, -9)])
def test_stopped_command_is_signalled_directly(number, status):
    command = [COMMAND, "run", "sh", "-c", "echo $$; kill -STOP $$; exit 4"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        pid = int(process.stdout.readline())
        assert os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1])
        os.kill(pid, number)
        assert process.wait(30) == status


def test_first_process_reaps_orphans(machine):
    isolated = ["unshare", "-rpf", "--mount-proc"]
    if subprocess.run([*isolated, "true"], check=False).returncode:
        pytest.skip("this machine allows no pid namespaces")
    script = """orphan=$(sleep 0.1 >/dev/null & echo $!)
        for i in $(seq 200); do [ -e /proc/$orphan ] || exit 6; sleep 0.05; done"""
    assert machine.run(*isolated, COMMAND, "run", "sh", "-c", script, preload=False).status == 6


def test_reader_sees_the_end_when_the_command_closes_its_side():
    reader, writer = os.pipe()
    script = f"import os; os.close(1); os.close({writer}); os.read(0, 1)"
    command = [COMMAND, "run", sys.executable, "-c", script]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, pass_fds=[writer], **pipes) as process:
        os.close(writer)
        for end in (process.stdout.fileno(), reader):
            assert select.select([end], [], [], 30)[0] and os.read(end, 1) == b""
        assert process.poll() is None
    os.close(reader)


@pytest.mark.parametrize("words", ["--version", "explain 209", "run true", "report /dev/null"])
def test_command_needs_little_address_space(machine, words):
    run = machine.run("sh", "-c", f"ulimit -v 40000; exec {COMMAND} {words}", preload=False)
    assert (run.status, run.stderr) == (0, "")


@pytest.mark.parametrize("log", ["/dev/stdout", "/dev/fd/1", "out"])
def test_log_that_is_the_programs_own_output(machine, log):
    program = machine.build("wrong_arch.cu", targets="sm_{other}")
    machine.run("sh", "-c", f"{program} >out", GPUSHIM_JSON=log)
    lines = (machine.folder / "out").read_text().splitlines()
    assert "sum = 0, expected 32" in lines
    assert "error[wrong-arch]" in machine.gpushim("report", "out").stdout
