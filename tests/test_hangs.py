"""Calls that do not return: what they wait for, when that is said, and that watching is safe."""

import json
import re
import signal
import time

import pytest
from harness import golden
from harness.places import BUILD, EMULATOR, SHIM
from harness.programs import SHARED_11, SHARED_13, STATIC_13

# Each program is released after RELEASE seconds.
SOON, RELEASE = 0.2, "4" if EMULATOR else "1.5"
VARYING = [
    *golden.DURATIONS,
    (r"0x[0-9a-f]{8,}", "<address>"),
    (r", \d{3,} times", ", <many> times"),
    (r"(?m)^(  first +).*", r"\1<when>"),
]
STAGED = {
    "spinning_kernel": {},
    "two_kernels": {},
    "unrelated_stream": {},
    "event_of_other_stream": {},
    "event_between_kernels": {},
    "host_function": {},
    "kernel_before_host_function": {},
    "value_wait": {},
    "default_stream": {},
    "full_queue": {},
    "free_waits": {},
    "in_graph": {},
    "kernel_waits_for_host": {"CUDA_LAUNCH_BLOCKING": 1},
}


@pytest.fixture
def program(machine):
    return machine.build("hangs.cu")


def waits(run):
    """The states that the log gives its waits, without repeats."""
    states = [line["state"] for line in run.lines if line["type"] == "wait"]
    return [state for state, last in zip(states, [None, *states], strict=False) if state != last]


def run_blocked(machine, program, scenario, **variables):
    """Under GPUSHIM_HANG. A shared GPU can make the set-up slow too, so its reports are dropped."""
    soon, release = (SOON, RELEASE) if machine.simulated else (1, "4")
    run = machine.run(program, scenario, release, GPUSHIM_HANG=soon, **variables)
    reports = re.split(r"(?m)^(?=gpushim: error)", run.stderr)
    run.stderr = "".join(text for text in reports if not re.search(r"\n  at +set_up\(", text))
    own = {line["cause"] for line in run.findings if line["stack"][0].get("function") != "set_up()"}
    run.lines = [line for line in run.lines if "cause" not in line or line["cause"] in own]
    return run


def headlines(text):
    found = re.findall(r"(?m)^gpushim: error\[(.*)", text)
    return [re.sub(*golden.DURATIONS[0], line) for line in found]


@pytest.mark.any_driver
@pytest.mark.parametrize("scenario", STAGED)
def test_report_follows_the_wait_to_its_root_and_its_fix_works(machine, program, scenario, request):
    run = run_blocked(machine, program, scenario, **STAGED[scenario])
    print(run.stderr)
    assert (run.status, run.stdout, run.diagnoses) == (0, "done\n", ["hang"])
    text = golden.normalize(run.stderr, machine.folder, VARYING)
    golden.compare(f"hang_{scenario}", text, request.config.getoption("--update-golden"))
    machine.run_silent(program, scenario, "20" if STAGED[scenario] else "--fixed", GPUSHIM_HANG=15)


@pytest.mark.any_driver
@pytest.mark.parametrize("runtime", [STATIC_13, SHARED_13], ids=str)
def test_each_blocked_thread_is_logged_and_their_cause_is_printed_once(machine, runtime):
    run = run_blocked(machine, machine.build("hangs.cu", runtime), "two_threads")
    calls = {each["call"]: each["stack"][0]["function"] for each in run.findings}
    assert calls == {
        "cudaStreamSynchronize": "wait_for_first(void*)",
        "cudaDeviceSynchronize": "two_threads()",
    }
    assert len({each["cause"] for each in run.findings}) == len(headlines(run.stderr)) == 1
    assert {other["call"] for each in run.findings for other in each["other_threads"]} <= set(calls)
    assert any(each["other_threads"] for each in run.findings)


@pytest.mark.any_driver
@pytest.mark.native
def test_a_wait_is_shown_only_if_it_never_ends_well(machine, program):
    def under_run(*command):
        return lambda m: m.gpushim("run", "--fail-on-finding", "--", *command)

    runs = machine.side_by_side(
        slow=under_run(program, "spinning_kernel", "6"),
        killed_later=under_run(program, "killed_later", "6"),
        exits_well=under_run(program, "exits_well_meanwhile"),
        in_failed_job=under_run("sh", "-c", f"{program} exits_well_meanwhile; exit 1"),
        killed=under_run("timeout", "--foreground", "-s", "KILL", "12", program, "spinning_kernel"),
        preempted=under_run("timeout", "--foreground", "12", program, "exits_well_when_told"),
        too_soon=under_run("timeout", "--foreground", "2", program, "spinning_kernel"),
        aborts=under_run(program, "aborts_meanwhile"),
        fails=under_run(program, "ends_in_error", "6"),
        preloaded=lambda m: m.run(program, "spinning_kernel", "6"),
        suppressed=lambda m: m.run(program, "aborts_meanwhile", GPUSHIM_SUPPRESS="hang,host-crash"),
    )
    kernel = "kernel `spin_until_set(int const volatile*)`"
    died = "hang]: died after waiting at least <time> in {} for " + kernel
    assert [(runs[name].status, runs[name].stderr) for name in ("slow", "exits_well")] == [
        (0, "")
    ] * 2
    assert "hang" not in runs["killed_later"].stderr
    assert headlines(runs["killed"].stderr) == [died.format("cudaDeviceSynchronize")]
    assert headlines(runs["preempted"].stderr) == headlines(runs["killed"].stderr)
    assert (runs["too_soon"].status, runs["too_soon"].stderr) == (124, "")
    assert headlines(runs["aborts"].stderr) == [died.format("cudaStreamSynchronize")]
    assert headlines(runs["in_failed_job"].stderr) == headlines(runs["aborts"].stderr)
    assert runs["aborts"].status == -signal.SIGABRT
    (fault,) = headlines(runs["fails"].stderr)
    assert fault.startswith("device-fault]")
    assert re.search(r"(?m)^  waited +.*cudaStreamSynchronize", runs["fails"].stderr)
    preloaded = runs["preloaded"]
    assert (preloaded.stderr, preloaded.findings, len(preloaded.held)) == ("", [], 1)
    assert waits(preloaded) == ["blocked", "returned"]
    assert (runs["suppressed"].lines, runs["suppressed"].stderr) == ([], "")


@pytest.mark.any_driver
@pytest.mark.native
def test_report_on_a_living_job_a_dead_one_and_one_on_another_host(machine, program, request):
    log = machine.folder / "log.jsonl"
    with machine.in_background(program, "spinning_kernel"):
        machine.await_line(type="wait")
        kept = log.rename(machine.folder / "kept.jsonl")
        living = machine.gpushim("report", kept).stdout
    assert headlines(living)[0].startswith("hang]: cudaDeviceSynchronize has waited <time>")
    assert "it is still waiting, and may only be slow" in living
    dead = golden.normalize(machine.gpushim("report", kept).stdout, machine.folder, VARYING)
    golden.compare("hang_killed", dead, request.config.getoption("--update-golden"))

    lines = [
        json.loads(line) | {"pid_space": "elsewhere"} for line in kept.read_text().splitlines()
    ]
    for age, outcome in ((0, "still waiting"), (600, "the log ends there")):
        moved = [line | {"time_us": int(1e6 * (time.time() - age))} for line in lines]
        kept.write_text("".join(json.dumps(line) + "\n" for line in moved))
        assert outcome in machine.gpushim("report", kept, sanitized=True).stdout


@pytest.mark.native
def test_hang_option_reports_at_once_and_the_summary_says_that_it_returned(machine, program):
    options = ("run", "--fail-on-finding", "--hang", SOON)
    run = machine.gpushim(*options, "--", program, "slow_steps", "0.8")
    at_once, summary = run.stderr.split("gpushim: 1 cause of CUDA failure")
    assert (run.status, len(headlines(at_once))) == (1, 1)
    assert "it was slow, not stuck" in summary
    assert "3 times" in summary


@pytest.mark.native
def test_slow_step_does_not_hide_a_later_hang_at_the_same_line(machine, program):
    command = ("timeout", "--foreground", "7", program, "slow_step_then_hang", RELEASE)
    run = machine.run(*command, GPUSHIM_HANG=SOON)
    before, after = run.stderr.split("slow, not stuck")
    assert len(headlines(before)) == 1
    assert headlines(after) == headlines(before)


def test_repeated_slow_step_logs_its_finding_once(machine, program):
    run = machine.run(program, "slow_steps", RELEASE, GPUSHIM_HANG=SOON)
    assert (len(run.findings), waits(run)) == (1, ["blocked", "returned"] * 3)


def test_on_finding_ends_a_hung_program(machine, program):
    run = machine.run(program, "spinning_kernel", GPUSHIM_HANG=SOON, GPUSHIM_ON_FINDING="abort")
    assert (run.status, run.diagnoses) == (-signal.SIGABRT, ["hang"])


def test_sync_mode_is_named_when_it_causes_the_hang(machine, program):
    run = machine.run(program, "kernel_waits_for_host", RELEASE, GPUSHIM_HANG=SOON, GPUSHIM_SYNC=1)
    assert run.findings[0]["summary"].endswith("since GPUSHIM_SYNC is set")


@pytest.mark.any_driver
@pytest.mark.parametrize("doing", ["captures", "churns", "forks"])
def test_other_threads_go_on_unharmed_while_a_hang_is_explained(machine, program, doing):
    run = run_blocked(machine, program, f"{doing}_meanwhile")
    assert (run.status, run.stdout, run.diagnoses) == (0, "done\n", ["hang"])


def test_query_that_was_held_up_and_says_not_ready_has_not_failed(machine, program):
    run = machine.run(program, "asks_if_ready", "3", GPUSHIM_HANG=SOON, SIM_QUERY_DELAY=1000)
    assert (run.status, waits(run)[:2]) == (0, ["blocked", "returned"])
    assert "failed" not in waits(run)


def test_query_that_blocks_does_not_hold_up_the_report(machine, program):
    run = machine.run(program, "two_kernels", "3", GPUSHIM_HANG=SOON, SIM_QUERY_BLOCKS=1)
    assert (run.status, run.diagnoses) == (0, ["hang"])


@pytest.mark.native
def test_call_that_was_left_by_longjmp_is_not_watched_on(machine, program):
    run = machine.run_unharmed(program, "jumps_out", "2", GPUSHIM_HANG=1)
    assert (run.status, [each for each in run.findings if "idle" not in each]) == (0, [])


@pytest.mark.native
def test_time_spent_stopped_is_no_wait(machine, program):
    with machine.in_background(program, "spinning_kernel", "3.5", GPUSHIM_HANG=3) as process:
        time.sleep(0.7)
        process.send_signal(signal.SIGSTOP)
        time.sleep(3.5)
        process.send_signal(signal.SIGCONT)
        assert process.wait() == 0
    assert not (machine.folder / "log.jsonl").exists()


def test_watcher_does_not_keep_a_process_alive(machine, program):
    assert machine.run_silent(program, "main_thread_ends", timeout=30).stdout == "done\n"


@pytest.mark.any_driver
@pytest.mark.native
@pytest.mark.parametrize(
    ("variables", "watchers"),
    [
        ({}, 1),
        ({"GPUSHIM_JSON": None, "GPUSHIM_HANG": 60}, 1),
        ({"GPUSHIM_JSON": None}, 0),
        ({"GPUSHIM_JSON": None, "GPUSHIM_HANG": 0}, 0),
        ({"GPUSHIM_LEVEL": "off"}, 0),
        ({"CUDA_VISIBLE_DEVICES": ""}, 0),
    ],
    ids=str,
)
def test_there_is_a_thread_only_if_asked_for_and_once_cuda_has_started(
    machine, program, variables, watchers
):
    assert machine.run(program, "counts_threads", **variables).stdout == f"0 {watchers}\ndone\n"


@pytest.mark.native
@pytest.mark.parametrize("value", ["soon", "5s", "-1", "0.01", "1e3", "1,5", "9" * 30])
def test_bad_number_of_seconds_is_refused(machine, value):
    run = machine.gpushim("run", f"--hang={value}", "--", "true")
    assert (run.status, "takes a number of seconds" in run.stderr) == (2, True)


@pytest.mark.native
@pytest.mark.thorough
@pytest.mark.parametrize(
    "scenario", ["churns_meanwhile", "host_function", "two_threads", "slow_steps"]
)
@pytest.mark.parametrize(
    "shim", [BUILD / "threads/libgpushim.so", SHIM], ids=["sanitized", "plain"]
)
def test_watcher_does_not_race(machine, scenario, shim):
    program = machine.build("hangs.cu", flags=["-fsanitize=thread"])
    preload = f"LD_PRELOAD={shim}"
    command = ["setarch", "-R", "env", preload, program, scenario, "2"]
    # By default it sleeps for a second at exit, which is a process that has stopped its GPU work.
    variables = {"TSAN_OPTIONS": "atexit_sleep_ms=0", "GPUSHIM_JSON": "/dev/null"}
    run = machine.run(*command, preload=False, GPUSHIM_HANG=SOON, **variables)
    assert "ThreadSanitizer" not in run.stderr, run.stderr
    assert (run.status, len(headlines(run.stderr))) == (0, 1)


@pytest.mark.native
def test_own_threads_cannot_leak_whenever_the_program_exits(machine, program):
    logger = machine.compile("logs_threads.c", name="liblogs.so")
    run = run_blocked(machine, program, "spinning_kernel", ALSO_PRELOAD=logger)
    assert set(re.findall(r"(?m)^thread (\w+)$", run.stderr)) == {"detached"}


@pytest.mark.any_driver
@pytest.mark.parametrize("scenario", ["polls_event", "polls_stream"])
def test_loop_that_polls_is_a_wait(machine, program, scenario):
    run = run_blocked(machine, program, scenario)
    assert (run.status, run.diagnoses, waits(run)) == (0, ["hang"], ["blocked", "returned"])
    assert "Query has waited <time> for kernel `spin_until_set" in headlines(run.stderr)[0]
    assert re.search(rf"is polled in a loop.*\n  at +{scenario}\(\)", run.stderr)


@pytest.mark.any_driver
@pytest.mark.parametrize(
    ("runtime", "target"),
    [(STATIC_13, "sm_{own}"), (STATIC_13, "compute_{own}"), (SHARED_11, "sm_{own}")],
    ids=["machine code", "PTX", "runtime 11"],
)
def test_barrier_is_mentioned_only_for_a_kernel_that_has_one(machine, runtime, target):
    program = machine.build("hangs.cu", runtime, target)
    assert "__syncthreads()" in run_blocked(machine, program, "barrier").stderr
    assert "__syncthreads()" not in run_blocked(machine, program, "spinning_kernel").stderr


@pytest.mark.any_driver
@pytest.mark.native
def test_idle_process_is_a_finding_only_when_asked(machine):
    command = ("timeout", "--foreground", "8", machine.build("server.cu"))
    runs = machine.side_by_side(
        asked=lambda m: m.gpushim("run", "--hang=3", "--", *command),
        default=lambda m: m.gpushim("run", "--", *command),
    )
    print(runs["asked"].stderr)
    state = "blocked opening request, in await_request() (server.cu:17)"
    # On a shared GPU, creating the context can take as long.
    assert [line for line in headlines(runs["asked"].stderr) if "cudaMalloc" not in line] == [
        f"hang]: no GPU work for <time>: the process {verb} {state}" for verb in ("is", "was")
    ]
    assert "the process then ended" in runs["asked"].stderr
    assert (runs["default"].status, runs["default"].stderr) == (124, "")
