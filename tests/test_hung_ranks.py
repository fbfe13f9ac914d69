"""Ranks that wait for each other, on a simulated NCCL. test_framework_hangs.py has real ones."""

import json
import random
import re

import pytest
from harness import golden
from harness.places import EMULATOR, SIMULATED

SCENARIOS = {
    "straggler": "for ncclAllReduce #6 while rank 3 was in straggler() (ranks.c:9)",
    "late": "for ncclAllReduce #6 while rank 3 was in late()",
    "wakes_after_others_gave_up": "for ncclAllReduce #6 while rank 3 was in wakes_after",
    "fewer_steps": "which rank 1 never started",
    "exits_early": "which rank 1 never started",
    "crashes": "which rank 2 never started",
    "is_killed": "likely for rank 2",
    "other_size": "rank 2 called ncclAllReduce #6 with different arguments than ranks 0-1, 3",
    "other_collective": "rank 0 called ncclBroadcast where ranks 1-3 called ncclAllReduce",
    "behind_a_straggler": "while rank 3 was in behind_a_straggler()",
    "other_order": "for each other",
    "pipeline": "for ncclRecv #1 while rank 1 was in pipeline()",
    "pipeline_sizes": "give different sizes to a send and its receive",
    "never_joins": "for the other ranks to join",
    "own_hang": "which rank 1 never started",
    "own_hang_ahead": "likely for rank 1",
    "killed_at_other_depths": "likely for rank 3",
    "killed_in_a_pair": "likely for rank 3",
    "killed_after_recovery": "likely for rank 3",
    "early_receive": "for ncclAllReduce #6 while rank 3 was in early_receive()",
    "own_hang_at_the_end": "in cuStreamSynchronize for",
    "exits_with_calls_queued": "likely for rank 2",
    "killed_after_a_split": "for ncclAllReduce #1, which rank 3 never started",
    "cannot_connect": "for NCCL, although all ranks made the same calls",
    "cut_off_by_fewer_steps": "for ncclAllReduce #6, which rank 1 never started",
    "cut_off_by_a_crash": "rank 3 lost its connection, likely because of rank 2",
    "cut_off_by_a_kill": "rank 3 lost its connection, likely because of rank 2",
    "cut_off_by_other_size": "rank 2 called ncclAllReduce #6 with different arguments",
    "cut_off_in_a_pipeline": "for ncclRecv #1, which rank 0 never answered",
    "cut_off_and_behind": "likely for rank 3",
}
STALLS = {
    "two_places": "for ncclAllReduce #6, which ranks 1-3 never started",
    "computing": "which rank 3 never started",
    "replayed": "for ncclAllReduce #12 while rank 2 was in read_next_shard()",
    "polled": "for ncclAllReduce #6 while rank 3 was in read_next_shard()",
    "own_all_reduce": "for kernel `spin_all_reduce` while rank 1 was in read_next_shard()",
    "calls_that_do_nothing": "#6 while rank 3 was in read_next_shard()",
    "grown": "for ncclAllReduce #3 while rank 3 was in read_next_shard()",
    "revoked": "gave up after waiting",
    "unknown_function": "for NCCL\n",
}
SCENARIOS |= STALLS
VARYING = [
    *golden.DURATIONS,
    # The headline names the call of whichever waiting rank logged first.
    (r"for ncclAllReduceConfig", "for ncclAllReduce"),
    (r"(?m)^(  first +rank \d).*", r"\1"),
    (r"(process <id> on ).*", r"\1<host>"),
    (r"\d+-\d\d-\d\d [\d:]+ UTC", "<date>"),
]


def program_with(machine, scenario):
    source = "cut_off_ranks.c" if scenario.startswith("cut_off") else "ranks.c"
    source = "stalled_ranks.c" if scenario in STALLS else source
    nccl = SIMULATED / "nccl"
    return machine.build(source, parts=[nccl / "libnccl.so.2"], flags=[f"-Wl,-rpath,{nccl}"])


@pytest.fixture
def program(machine):
    return program_with(machine, "straggler")


def report(machine, lines, *options):
    log = machine.folder / "edited.jsonl"
    log.write_text("".join(json.dumps(line) + "\n" for line in lines))
    run = machine.gpushim("report", *options, log, sanitized=True)
    assert (run.status, run.stderr) == (0, "")
    return run.stdout


def hung(machine, program, scenario):
    return machine.run(program, scenario, GPUSHIM_HANG=0.3, PATIENCE=3).lines


@pytest.mark.native
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_report_names_the_culprit_and_its_fix_works(machine, scenario, request):
    program = program_with(machine, scenario)
    runs = machine.side_by_side(
        hung=lambda m: report(m, hung(m, program, scenario)),
        fixed=lambda m: m.gpushim("run", "--hang=10", "--", program, scenario, "--fixed"),
    )
    print(runs["hung"])
    assert SCENARIOS[scenario] in runs["hung"].rpartition("error[hang]")[2].splitlines(True)[0]
    text = golden.normalize(runs["hung"], machine.folder, VARYING)
    golden.compare(f"ranks_{scenario}", text, request.config.getoption("--update-golden"))
    assert (runs["fixed"].status, runs["fixed"].stderr) == (0, "")


@pytest.mark.native
def test_lost_connection_blames_no_rank_if_most_have_logged_nothing(machine):
    scenario = "cut_off_and_all_killed"
    run = machine.gpushim("run", "--", program_with(machine, scenario), scenario)
    print(run.stderr)
    assert run.stderr.count("error[") == 1
    assert "error[library-error]: NCCL has lost its connection to another rank" in run.stderr
    assert "as rank 0 of 4 it last started ncclAllReduce #6" in run.stderr


@pytest.mark.native
def test_slow_call_that_is_then_refused_is_no_hang(machine, program):
    run = machine.gpushim("run", "--", program, "joins_late", SIM_SHARED_GPU=1)
    print(run.stderr)
    assert re.findall(r"error\[(.*?)]", run.stderr) == ["library-error"]
    assert re.search(r"(?m)^  waited +ncclCommInitRank had been blocked", run.stderr)


@pytest.mark.native
def test_lost_connection_is_traced_to_the_rank_that_had_stalled(machine):
    scenario = "cut_off_after_a_stall"
    text = report(
        machine, machine.run(program_with(machine, scenario), scenario, PATIENCE=10).lines
    )
    print(text)
    assert "connection, waiting for ncclAllReduce #6 while rank 2 was in cut_off_after" in text
    assert "library-error" not in text


@pytest.mark.native
def test_fault_and_the_connections_that_it_cuts_are_one_cause(machine):
    scenario = "cut_off_by_a_fault"
    run = machine.gpushim("run", "--", program_with(machine, scenario), scenario, PATIENCE=2)
    print(run.stderr)
    assert (run.stderr.count("error["), "error[device-fault]" in run.stderr) == (1, True)
    assert re.search(
        r"(?m)^  others +ranks .* then lost their connections|^  others +rank . then lost",
        run.stderr,
    )


@pytest.mark.native
def test_hang_option_names_the_straggler_while_the_job_lives(machine, program):
    run = machine.gpushim("run", "--hang=0.3", "--", program, "straggler", PATIENCE=6)
    at_once, summary = run.stderr.split("gpushim: 1 cause of CUDA failure")
    assert at_once.count("for ncclAllReduce #6 while rank 3 is in straggler()") == 1
    assert SCENARIOS["straggler"] in summary


def test_straggler_is_named_from_a_plain_log(machine, program):
    lines = machine.run(program, "straggler", PATIENCE=9).lines
    assert not [line for line in lines if line["type"] == "finding" and not line.get("held")]
    # Under an emulator, the kernel gives the emulator's own stack for a blocked thread.
    words = "for ncclAllReduce #6" if EMULATOR else SCENARIOS["straggler"]
    assert words in report(machine, lines)


@pytest.mark.native
def test_no_rank_is_blamed_without_its_own_log(machine, program):
    lines = hung(machine, program, "straggler")
    text = report(machine, [line for line in lines if line.get("rank") != 3])
    assert "the logs of other ranks are missing" in text
    assert "no log here has this communicator's rank 3 of 4" in text
    assert "while rank" not in text


@pytest.mark.native
def test_wait_that_was_given_up_long_ago_does_not_hide_the_straggler(machine, program):
    lines = hung(machine, program, "straggler")
    straggler = next(line for line in lines if line.get("rank") == 3)
    own = {"rank": 3, "pid": straggler["pid"]}
    earlier = [
        line | own | {"time_us": line["time_us"] - 1000e6}
        for line in lines
        if line.get("rank") == 0 and line["type"] in ("finding", "wait")
    ]
    text = report(machine, [*earlier, earlier[-1] | {"state": "abandoned"}, *lines])
    assert SCENARIOS["straggler"] in text
    assert "sleeping, in straggler()" in text


@pytest.mark.native
def test_straggler_among_many_hosts_whose_names_markdown_hides(machine, program):
    lines = hung(machine, program, "straggler")
    ranks = 2000

    def as_rank(rank):
        model = 3 if rank == 1234 else 0
        own = {"rank": rank, "member": rank, "size": ranks, "host": f"secret{rank // 8}"}
        return [line | own for line in lines if line.get("rank") == model]

    many = [line for rank in range(ranks) for line in as_rank(rank)]
    text = report(machine, many)
    assert "ranks 0-1233, 1235-1999 died" in text
    assert "while rank 1234 was in straggler()" in text
    assert "on secret154" in text
    assert (text.count("error[hang]"), len(text.splitlines()) < 18) == (1, True)
    assert "secret" not in report(machine, many, "--markdown")
    # A name that is an ordinary word cannot be found in the text.
    markdown = report(machine, [line | {"host": "walrus"} for line in lines], "--markdown")
    assert ("walrus" in markdown, " on host-1\n" in markdown) == (False, True)


@pytest.mark.native
def test_damaged_lines_never_crash_the_report(machine):
    names = "pipeline_sizes", "other_size", "straggler", "cut_off_in_a_pipeline"
    programs = {name: program_with(machine, name) for name in names}
    logs = machine.side_by_side(
        **{name: lambda m, name=name: hung(m, programs[name], name) for name in names}
    )
    odd = [None, -1, 0, 2, 1e30, "", "\x1b[0m", [], [None, 7, "x"], {}, [{"member": 1}], True]
    chooser = random.Random(1)

    def damaged(value):
        if chooser.random() < 0.03:
            return chooser.choice(odd)
        if isinstance(value, dict):
            return {
                key: each if key in ("schema", "type") else damaged(each)
                for key, each in value.items()
            }
        return [damaged(each) for each in value] if isinstance(value, list) else value

    log = machine.folder / "damaged.jsonl"
    for lines in list(logs.values()) * 40:
        log.write_text("".join(json.dumps(damaged(line)) + "\n" for line in lines))
        run = machine.gpushim("report", log, sanitized=True)
        assert (run.status, "\x1b" in run.stdout) == (0, False), run.stderr
