"""Waits that end in other ways than by their call's return. None may hide or invent a hang."""

import contextlib
import json
import signal
import time
from functools import partial
from pathlib import Path

import pytest
from harness.markers import marked_line
from harness.places import SIMULATED
from test_servers import await_true

pytestmark = [pytest.mark.native, pytest.mark.thorough]
place = partial(marked_line, "wait_endings.c")


@pytest.fixture
def program(machine):
    return machine.compile("wait_endings.c", SIMULATED / "libcuda.so.1")


def waits(lines):
    return [line for line in lines if line["type"] == "wait"]


def stop_for(process, seconds):
    process.send_signal(signal.SIGSTOP)
    time.sleep(seconds)
    process.send_signal(signal.SIGCONT)


@pytest.mark.parametrize(
    ("scenario", "hangs"),
    [
        ("killed_long_after_polling", 0),
        ("main_thread_ends_first", 0),
        ("succeeds_right_after_polling", 0),
        ("fails_right_after_polling", 1),
    ],
)
def test_loop_that_gave_up_explains_only_a_prompt_failure(machine, program, scenario, hangs):
    run = machine.gpushim("run", "--json=job.jsonl", "--", program, scenario)
    assert '"state":"blocked"' in (machine.folder / "job.jsonl").read_text()
    for text in (run.stderr, machine.gpushim("report", "job.jsonl").stdout):
        assert text.count("error[hang]") == hangs, text


def test_hang_is_shown_after_a_polling_thread_has_ended(machine, program):
    run = machine.run(program, "polls_again_in_new_thread", GPUSHIM_HANG=0.2)
    assert run.stderr.count("error[hang]: cuStreamQuery") == 2, run.stderr


def test_one_threads_end_does_not_end_anothers_wait(machine, program):
    lines = waits(machine.run(program, "other_poller_gives_up", GPUSHIM_HANG=0.2).lines)
    assert {line["state"] for line in lines if line["thread"] == line["pid"]} == {"blocked"}
    assert "abandoned" in [line["state"] for line in lines]


def test_threads_end_is_no_gpu_work(machine, program):
    run = machine.run(program, "thread_ends_while_idle", GPUSHIM_HANG=1)
    assert ("no GPU work" in run.stderr, "GPU work again" in run.stderr) == (True, False)


def test_loop_is_named_by_its_own_line(machine, program):
    run = machine.run(program, "asks_once_and_loops_later", GPUSHIM_HANG=2)
    assert place("POLLED") in run.stderr


def test_loop_stays_the_programs_when_a_library_polls_too(machine, program):
    machine.compile("asks_stream.c", SIMULATED / "libcuda.so.1", name="libcublas.so.12")
    run = machine.run(program, "library_polls_too", GPUSHIM_HANG=1)
    assert ("is polled in a loop" in run.stderr, place("BESIDE") in run.stderr) == (True, True)


def test_thread_that_has_ended_is_not_hung_in_status(machine, program):
    with machine.in_background(program, "serves_on_after_polling") as process:
        await_true((machine.folder / "gave_up").exists)
        assert logged_waits(machine)
        run = machine.gpushim("status", process.pid)
    assert run.status == 0, run.stdout


def test_query_that_blocks_after_another_was_not_ready_is_named(machine, program):
    run = machine.run(program, "query_blocks_after_another", GPUSHIM_HANG=1, SIM_QUERY_BLOCKS=1)
    last = run.stderr.split("gpushim: error")[-1]
    assert ("cuStreamQuery has not returned" in last, place("BLOCKED") in last) == (True, True)


def test_nccl_call_whose_thread_is_cancelled_is_logged_as_abandoned(machine):
    nccl = SIMULATED / "nccl"
    program = machine.build(
        "cancelled_join.c", parts=[nccl / "libnccl.so.2"], flags=[f"-Wl,-rpath,{nccl}"]
    )
    run = machine.run(program, GPUSHIM_HANG=0.2, PATIENCE=60)
    states = [line["state"] for line in waits(run.lines)]
    assert (run.status, states[0], states[-1]) == (-signal.SIGKILL, "blocked", "abandoned")


def logged_waits(machine):
    return waits(map(json.loads, (machine.folder / "log.jsonl").read_text().split("\n")[:-1]))


def test_stop_does_not_lengthen_the_wait_that_it_ends(machine, program):
    with machine.in_background(program, "steps", GPUSHIM_HANG=1) as process:
        machine.await_line(state="blocked")
        stop_for(process, 10)
        machine.await_line(state="returned")
    (returned,) = [line for line in logged_waits(machine) if line["state"] == "returned"]
    assert returned["milliseconds"] < 10000


def own_threads(pid):
    count = 0
    for name in Path(f"/proc/{pid}/task").glob("*/comm"):
        with contextlib.suppress(OSError):  # it has just ended
            count += name.read_text().startswith("gpushim")
    return count


def test_stop_in_the_middle_of_the_watchers_round_is_no_wait(machine, program):
    variables = {"GPUSHIM_HANG": 1, "SIM_QUERY_DELAY": 2000}
    with machine.in_background(program, "stays_blocked", **variables) as process:
        await_true(lambda: own_threads(process.pid) > 1)  # the second asks the driver
        stop_for(process, 10)
        machine.await_line(state="blocked")
        await_true(lambda: len(logged_waits(machine)) > 1)
    assert max(line["milliseconds"] for line in logged_waits(machine)) < 10000
