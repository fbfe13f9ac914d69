"""Under `gpushim run`, what leaves a process without its GPU is printed as it happens."""

import os
import signal
import subprocess
import time

import pytest
from harness.places import COMMAND

pytestmark = pytest.mark.native

NOTICE = "and must be restarted"


def await_true(condition, seconds=60):
    for _ in range(20 * seconds):
        if condition():
            return
        time.sleep(0.05)
    pytest.fail("the program did not get that far")


def serve(machine, stop, *options, **variables):
    """Gives the server one bad request, and then signals it and `run`. Returns their stderr."""
    log, server = machine.folder / "server.log", machine.build("server.cu")
    if machine.only_build:
        pytest.skip("only building")
    with open(log, "w") as stderr:
        run = subprocess.Popen(
            [COMMAND, "run", *options, "--", server],
            env=machine.environment(variables, preload=False),
            cwd=machine.folder,
            stderr=stderr,
            start_new_session=True,
        )
    try:
        await_true((machine.folder / "request").exists)
        if "SIM_FAULT" not in variables:
            (machine.folder / "request").write_text("bad\n")
        await_true(lambda: "request failed" in log.read_text())
    finally:
        os.killpg(run.pid, stop)
        run.wait()
    print(log.read_text())
    return log.read_text()


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGTERM], ids=lambda stop: stop.name)
@pytest.mark.parametrize(
    ("diagnosis", "variables"),
    [
        pytest.param("device-fault", {}, marks=pytest.mark.any_driver),
        ("hardware-fault", {"KERNEL_MODULE": 1, "SIM_FAULT": 719, "SIM_XID": 48}),
    ],
)
def test_printed_in_full_before_the_server_knows_and_only_then(machine, diagnosis, variables, stop):
    before, after = serve(machine, stop, **variables).split("request failed\n")
    assert before.startswith(f"gpushim: error[{diagnosis}]")
    assert (before.count(f"explain {diagnosis}"), before.count(NOTICE)) == (1, 1)
    assert not any(part in after for part in ("error[", "explain", NOTICE))
    assert (f"reported above: [{diagnosis}]" in after) == (stop == signal.SIGTERM)


@pytest.mark.parametrize("option", ["--live", "--level=all"])
def test_process_that_prints_for_itself_is_not_repeated(machine, option):
    text = serve(machine, signal.SIGKILL, option)
    assert (text.count("error[device-fault]"), text.count(NOTICE)) == (1, 1)


def test_suppressed_fault_stays_silent(machine):
    assert serve(machine, signal.SIGKILL, "--suppress=device-fault") == "request failed\n"


def test_workers_that_crash_alike_are_printed_once_while_the_job_lives(machine):
    supervisor = '"$0" reads_gpu_memory; "$0" reads_gpu_memory; kill -KILL $PPID $$'
    run = machine.gpushim("run", "--", "sh", "-c", supervisor, machine.build("crashes.cu"))
    assert run.status == -signal.SIGKILL
    assert (run.stderr.count("error[host-crash]"), run.stderr.count(NOTICE)) == (1, 1)


@pytest.mark.thorough
def test_worker_that_crashes_alike_much_later_gets_one_line(machine):
    supervisor = '"$0" reads_gpu_memory; sleep 10; "$0" reads_gpu_memory'
    run = machine.gpushim("run", "--", "sh", "-c", supervisor, machine.build("crashes.cu"))
    assert (run.stderr.count("error[host-crash]"), run.stderr.count(NOTICE)) == (1, 2)
    assert "as before: [host-crash]" in run.stderr
