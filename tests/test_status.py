"""gpushim status."""

import json
import os
import signal
import subprocess
import sys
import time

import pytest
from harness.places import COMMAND, SIMULATED

pytestmark = pytest.mark.native


def status_once(machine, is_ready, *arguments):
    """Asks until the job has got as far as the test needs."""
    for _ in range(60):
        run = machine.gpushim("status", *arguments)
        if is_ready(run):
            return run
        time.sleep(0.2)
    pytest.fail(run.stdout + run.stderr)


@pytest.mark.parametrize(
    "watched",
    [{"GPUSHIM_JSON": "/dev/null"}, {"GPUSHIM_JSON": None, "GPUSHIM_RESTARTED": 1}],
    ids=["with a log", "enabled"],
)
def test_stalled_job_shows_its_odd_rank_first_and_is_left_as_it_was(machine, watched):
    nccl = SIMULATED / "nccl"
    program = machine.build(
        "stalled_ranks.c", parts=[nccl / "libnccl.so.2"], flags=[f"-Wl,-rpath,{nccl}"]
    )
    with machine.in_background(program, "replayed", PATIENCE=12, **watched) as job:
        run = status_once(machine, lambda run: run.stdout.startswith("ranks 0-1, 3 "), job.pid)
        document = json.loads(machine.gpushim("status", "--json", job.pid).stdout)
        patient = machine.gpushim("status", "--hang=600", job.pid)
        job.wait()
    print(run.stdout)
    assert (run.status, patient.status) == (1, 0)
    headline, odd, others = run.stdout.split("\n\n")
    assert "ncclAllReduce #12 while rank 2 is in read_next_shard()" in headline
    assert odd.startswith("rank 2, process ")
    assert "blocked reading a pipe, in read_next_shard() (stalled_ranks.c:" in odd
    assert "last started ncclAllReduce #11" in odd
    assert others.startswith("ranks 0-1, 3, processes ")
    assert "unfinished: kernel `ncclDevKernel_Generic`" in others
    health = {each["status"]["rank"]: each["health"] for each in document["processes"]}
    assert health == {0: "hung", 1: "hung", 2: "ok", 3: "hung"}
    assert [cause["diagnosis"] for cause in document["causes"]] == ["hang"]


@pytest.mark.any_driver
def test_server_is_healthy_while_idle_and_poisoned_after_a_fault(machine):
    with machine.in_background(machine.build("server.cu")) as server:
        idle = status_once(machine, lambda run: "await_request" in run.stdout, server.pid)
        everyone = machine.gpushim("status", "--json")
        server.send_signal(signal.SIGSTOP)
        stopped = status_once(machine, lambda run: run.status, server.pid)
        server.send_signal(signal.SIGCONT)
        (machine.folder / "request").write_text("bad\n")
        poisoned = status_once(machine, lambda run: ": poisoned" in run.stdout, server.pid)
    print(idle.stdout, poisoned.stdout)
    assert (idle.status, stopped.status, poisoned.status) == (0, 1, 1)
    assert "4.00 MiB  cudaMalloc at load_weights() server.cu:" in idle.stdout
    assert server.pid in [each["pid"] for each in json.loads(everyone.stdout)["processes"]]
    assert "does not respond\n  why  it is stopped" in stopped.stdout.replace("   ", " ")
    assert poisoned.stdout.splitlines()[1].startswith("  poisoned ")
    assert "must be restarted" in poisoned.stdout
    assert "kernel `store_logits" in poisoned.stdout


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")
def test_another_user_gets_no_answer(machine):
    with machine.in_background(machine.build("server.cu")) as server:
        status_once(machine, lambda run: "await_request" in run.stdout, server.pid)
        with COMMAND.open() as command:
            done = subprocess.run(
                [f"/proc/self/fd/{command.fileno()}", "status", str(server.pid)],
                pass_fds=[command.fileno()],
                user=65534,
                capture_output=True,
                text=True,
                check=False,
            )
    assert (done.returncode, "only to its own user and root" in done.stdout) == (1, True)
    assert "server" not in done.stdout


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("train.py", "is not a process id"),
        ("4194305", "there is no process"),
        (os.getpid, "is watched"),
        ("--hang=soon", "number of seconds"),
    ],
)
def test_bad_argument_is_named(machine, argument, message):
    run = machine.gpushim("status", argument() if callable(argument) else argument)
    assert (run.status, run.stdout, message in run.stderr) == (2, "", True)


CLOSES_STDOUT = """import ctypes, os, time
cuda, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
cuda.cuInit(0), cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
cuda.cuCtxSetCurrent(context), cuda.cuCtxSynchronize()
os.close(1)
open("closed", "w").close()
time.sleep(120)
"""


def test_answer_does_not_take_the_place_of_a_closed_stream(machine):
    with machine.in_background(sys.executable, "-c", CLOSES_STDOUT) as job:
        status_once(machine, lambda run: (machine.folder / "closed").exists())
        status_once(machine, lambda run: not run.status and "process" in run.stdout, job.pid)
        try:
            stdout = os.readlink(f"/proc/{job.pid}/fd/1")
        except FileNotFoundError:
            stdout = ""
    assert "memfd" not in stdout


FAULTS_IN_A_THREAD = """import ctypes, threading, time
cuda, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
module, kernel = ctypes.c_void_p(), ctypes.c_void_p()
def serve():
    cuda.cuInit(0), cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
    cuda.cuCtxSetCurrent(context)
    cuda.cuModuleLoadData(ctypes.byref(module), b".version 7.0\\n.target sm_52\\n.entry infer() {}")
    cuda.cuModuleGetFunction(ctypes.byref(kernel), module, b"infer")
    cuda.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, None, None, None)
    cuda.cuCtxSynchronize()
thread = threading.Thread(target=serve)
thread.start(), thread.join(), time.sleep(1)
open("served", "w").close()
time.sleep(120)
"""


def test_process_stays_poisoned_after_the_faulting_thread_has_ended(machine):
    with machine.in_background(sys.executable, "-c", FAULTS_IN_A_THREAD, SIM_FAULT=700) as job:
        status_once(machine, lambda run: (machine.folder / "served").exists())
        run = status_once(machine, lambda run: "poisoned" in run.stdout, job.pid)
    assert run.status == 1
