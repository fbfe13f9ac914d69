"""Other local users can neither read a job's findings, nor forge them, nor slow the job down."""

import fcntl
import json
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from harness.places import COMMAND, SHIM, SIMULATED

pytestmark = pytest.mark.native
OWNER, STRANGER = 61001, 61002
GATE = ("run", "--fail-on-finding", "--")


def as_user(user):
    return ["setpriv", f"--reuid={user}", f"--regid={user}", "--clear-groups"]


@contextmanager
def acting_as(user):
    os.seteuid(user)
    try:
        yield
    finally:
        os.seteuid(0)


@pytest.fixture
def public(machine):
    """A directory like /tmp, with gpushim and a failing program in it."""
    if os.getuid():
        pytest.skip("only root can become other users")
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o1777)
        program = machine.build("wrong_arch.cu", targets="sm_{other}")
        for file in (COMMAND, SHIM, program, SIMULATED / "libcuda.so.1"):
            shutil.copy(file, name)
        yield Path(name)


def run_as_owner(machine, public, *command, **variables):
    variables = {"LD_LIBRARY_PATH": public, "TMPDIR": public, "HOME": None} | variables
    return machine.run(*as_user(OWNER), *command, preload=False, **variables)


def socket_of(variable):
    return "\0gpushim-" + variable.split(":")[0]


def test_run_keeps_nothing_in_tmpdir(machine, public):
    before = sorted(path.name for path in public.iterdir())
    job = f"{public}/wrong_arch >/dev/null; ls {public}"
    run = run_as_owner(machine, public, public / "gpushim", *GATE, "sh", "-c", job)
    assert (run.status, sorted(run.stdout.split())) == (1, before)


def test_process_that_outlives_the_run_tells_a_stranger_nothing(machine, public):
    ended = run_as_owner(machine, public, public / "gpushim", "run", "printenv", "GPUSHIM_RUN")
    with acting_as(STRANGER), socket.socket(socket.AF_UNIX) as impostor:
        impostor.bind(socket_of(ended.stdout))
        impostor.listen()
        os.seteuid(0)
        variables = {"LD_PRELOAD": public / "libgpushim.so", "GPUSHIM_RUN": ended.stdout.strip()}
        late = run_as_owner(machine, public, "sh", "-c", f"{public}/wrong_arch; :", **variables)
        assert impostor.accept()[0].recv(99) == b""
    assert late.stderr.startswith("gpushim: error[wrong-arch]")


@contextmanager
def running(machine, job):
    """Gives GPUSHIM_RUN, and then continues the job."""
    command = [COMMAND, *GATE, "sh", "-c", f"printenv GPUSHIM_RUN; read go; {job}"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(
        command, env=machine.environment({}, False), cwd=machine.folder, text=True, **pipes
    ) as run:
        run.variable = run.stdout.readline()
        yield run
        run.errors = run.communicate("\n")[1]


def send(variable, secret, *lines):
    (end := socket.socket(socket.AF_UNIX)).connect(socket_of(variable))
    all_lines = [{"secret": secret}, *lines]
    end.sendall("".join(json.dumps(x, separators=(",", ":")) + "\n" for x in all_lines).encode())
    return end


@pytest.mark.parametrize("knows_secret", [True, False])
def test_lines_are_taken_only_from_the_job(machine, knows_secret):
    with running(machine, "true") as run:
        secret = run.variable.split(":")[1] if knows_secret else "0" * 32
        send(run.variable, secret, {"schema": 1, "type": "lost"}).close()
    assert (run.returncode, "could not send all" in run.errors) == (knows_secret, knows_secret)


def test_nothing_that_a_record_names_is_run(machine):
    tool = machine.folder / "ptxas"
    tool.write_text(f"#!/bin/sh\ntouch {machine.folder}/ran\n")
    tool.chmod(0o755)
    start = {"schema": 1, "type": "tool", "command": [str(tool)], "directory": "/"}
    with running(machine, "true") as run:
        end = send(run.variable, run.variable.split(":")[1], start, start | {"signal": 11})
        assert end.recv(9) == b"{}\n"
    shutil.rmtree(Path(run.errors.split("  again ")[1].split()[0]).parent)
    assert "ptxas died of signal 11" in run.errors
    assert not (machine.folder / "ran").exists()


def test_strangers_connections_do_not_crowd_the_job_out(machine, public):
    with running(machine, f"{public}/wrong_arch") as run, acting_as(STRANGER):
        idle = [socket.socket(socket.AF_UNIX) for _ in range(600)]
        for end in idle:
            end.connect(socket_of(run.variable))
        assert idle[0].recv(1) == b""
    assert (run.returncode, "1 cause of CUDA failure" in run.errors) == (1, True)


@pytest.mark.parametrize("user", [0, OWNER])
def test_link_for_a_path_with_a_space_cannot_be_replaced(machine, public, user):
    (tools := public / "my tools").mkdir()
    for file in (COMMAND, SHIM):
        shutil.copy(file, tools)
    job = ["sh", "-c", f"printenv LD_PRELOAD; {public}/wrong_arch"]
    command = [*as_user(user), tools / "gpushim", *GATE, *job]
    run = machine.run(*command, preload=False, LD_LIBRARY_PATH=public, HOME=public)
    assert (run.status, run.stderr.count("error[wrong-arch]")) == (1, 1)
    link = Path(run.stdout.split()[0])
    assert not any(each.stat().st_mode & 0o022 for each in link.parents if each.exists())
    if link.is_symlink():
        shutil.rmtree(link.parent)


@pytest.mark.parametrize("kind", ["file", "link"])
def test_log_that_a_stranger_has_planted_is_refused(machine, public, kind):
    (target := public / "target").touch()
    os.chown(target, OWNER if kind == "link" else STRANGER, 0)
    target.chmod(0o666)
    with acting_as(STRANGER):
        (public / "link").symlink_to(target)
    log = public / "link" if kind == "link" else target
    variables = {"LD_PRELOAD": public / "libgpushim.so", "GPUSHIM_JSON": log}
    run = run_as_owner(machine, public, public / "wrong_arch", **variables)
    assert (target.read_text(), "Permission denied" in run.stderr) == ("", True)


def test_lock_on_a_log_that_others_can_read_is_never_taken(machine):
    """The library in the test stops the program if it so much as asks for a lock."""
    trap = machine.compile("forbids_locks.c", name="libtrap.so")
    program = machine.build("awkward.c")
    for mode, status in ((0o644, 0), (0o600, 9)):
        (log := machine.folder / f"{mode}.jsonl").touch()
        log.chmod(mode)
        with log.open() as reader:
            fcntl.flock(reader, fcntl.LOCK_EX)
            run = machine.run(program, "once", GPUSHIM_JSON=log, ALSO_PRELOAD=trap)
        assert (run.status, "bad-size" in log.read_text()) == (status, not status)
