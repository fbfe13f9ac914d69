"""Reporting at exit never crashes or hangs a process."""

import pytest
from harness.places import SIMULATED

pytestmark = pytest.mark.native


@pytest.fixture
def program(machine):
    return machine.compile("endings.c", SIMULATED / "libcuda.so.1")


def test_exit_from_a_signal_handler_leaves_the_heap_alone(machine, program):
    plain = machine.run(program, "in_signal_handler", GPUSHIM_LOG="text-%p")
    (text,) = machine.folder.glob("text-*")
    assert (plain.status, plain.lines[-1]["type"]) == (7, "exit")
    assert "123.00 GiB" in text.read_text()
    assert "repeated 1 more time" in text.read_text()
    under_run = machine.gpushim("run", "--", program, "in_signal_handler")
    assert (under_run.status, "123.00 GiB" in under_run.stderr) == (7, True)


def test_exit_while_other_threads_replace_the_kept_report(machine, program):
    for _ in range(10):
        run = machine.run(program, "while_others_fail", MALLOC_PERTURB_=ord("x"))
        assert (run.status, run.stderr.count("error[out-of-memory]")) == (7, 1)
        assert run.stderr.endswith("gpushim explain out-of-memory\n")


def test_exit_handlers_see_the_programs_environment_after_a_slow_wait(machine, program):
    run = machine.run(program, "main_thread_first", GPUSHIM_HANG=0.1, GREETING="inherited")
    assert (run.status, run.stdout, run.diagnoses) == (0, "set late\n", ["hang"])
