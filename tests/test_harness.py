"""What the other tests rely on the harness for."""

import contextlib
import subprocess
import time

import psutil
import pytest

pytestmark = pytest.mark.native


def test_job_that_is_cut_short_leaves_no_process(machine):
    with machine.in_background("sh", "-c", "setsid sleep 600 & wait") as job:
        while not (children := psutil.Process(job.pid).children()):
            time.sleep(0.01)
    await_death(children[0])


def test_job_that_times_out_leaves_no_process(machine):
    with pytest.raises(subprocess.TimeoutExpired):
        machine.run("sh", "-c", "setsid sleep 600 & echo $! >child; wait", timeout=5)
    with contextlib.suppress(psutil.NoSuchProcess):
        await_death(psutil.Process(int((machine.folder / "child").read_text())))


def await_death(process):
    """An orphan stays a zombie in a container whose first process reaps none."""
    with contextlib.suppress(psutil.NoSuchProcess):
        for _ in range(600):
            if process.status() == psutil.STATUS_ZOMBIE:
                return
            time.sleep(0.05)
        process.kill()
        pytest.fail("it outlived its job")
