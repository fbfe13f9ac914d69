"""When gpushim reports, where, and what each variable does."""

import re
import signal
import socket

import pytest


@pytest.fixture
def fails(machine):
    program = machine.build("awkward.c")
    return lambda scenario="once", **variables: machine.run(program, scenario, **variables)


def test_repeats_are_counted(fails):
    run = fails("often")
    assert run.stderr.count("error[") == 1
    assert run.stderr.endswith("repeated 99999 more times: [bad-size] the requested size is zero\n")
    assert [line["count"] for line in run.lines if line["type"] == "count"] == [100000]


def test_json_has_the_promised_fields(fails):
    (finding,) = fails().findings
    assert {"summary", "pid", "fixes", "stack", "cause", "host", "time_us"} < finding.keys()
    assert [finding[key] for key in ("schema", "diagnosis", "call", "code")] == [
        1,
        "bad-size",
        "cuMemAlloc",
        1,
    ]


def test_off_says_nothing(fails):
    run = fails(GPUSHIM_LEVEL="off")
    assert (run.status, run.stderr, run.lines) == (0, "", [])


def test_all_shows_that_it_is_loaded(fails):
    assert re.match(r"gpushim: version \S+ is loaded in awkward", fails(GPUSHIM_LEVEL="all").stderr)


def test_trace_has_a_line_for_each_call(fails):
    calls = re.findall(r"trace: pid \d+ thread \d+ (.*)", fails(GPUSHIM_LEVEL="trace").stderr)
    assert calls[0] == "context - device - cuInit = 0"
    assert calls[2:] == ["context #1 device 0 cuMemAlloc_v2 = 1 (invalid argument)"]


def test_log_takes_placeholders(machine, fails):
    run = fails(GPUSHIM_LOG="%h-%r-%p.txt", SLURM_PROCID=5)
    (finding,) = run.findings
    log = machine.folder / f"{socket.gethostname()}-5-{finding['pid']}.txt"
    assert (run.stderr, log.read_text(), finding["rank"]) == ("", finding["text"], 5)


@pytest.mark.parametrize(
    ("rule", "silent"),
    [
        ("bad-size", True),
        ("call=cuMemAlloc code=1", True),
        ("library=awkward", True),
        ("@rules", True),
        ("bad-size code=2", False),
    ],
)
def test_suppression(machine, fails, rule, silent):
    (machine.folder / "rules").write_text("# known\r\nwrong-arch\r\ncode=1\r\n", "utf-8-sig")
    run = fails("often", GPUSHIM_SUPPRESS=rule)
    assert (run.stderr == "", run.lines == []) == (silent, silent)


@pytest.mark.parametrize(
    ("action", "status"), [("continue", 0), ("abort", -signal.SIGABRT), ("trap", -signal.SIGTRAP)]
)
def test_on_finding(fails, action, status):
    run = fails(GPUSHIM_ON_FINDING=action)
    assert (run.status, run.diagnoses) == (status, ["bad-size"])


@pytest.mark.parametrize("variable", ["GPUSHIM_LEVEL", "GPUSHIM_LEVL", "GPUSHIM_ON_FINDING"])
def test_mistyped_setting_gets_one_line(fails, variable):
    run = fails(**{variable: "loud"})
    first, second = run.stderr.splitlines()[:2]
    assert first.startswith(f"gpushim: {variable}=loud: ")
    assert second.startswith("gpushim: error[bad-size]")


def test_held_finding_neither_speaks_nor_stops_the_program(machine):
    program = machine.build("unexplained.c")
    run = machine.run(program, CUDA_VISIBLE_DEVICES="", GPUSHIM_ON_FINDING="abort")
    assert (run.status, run.findings, len(run.held)) == (1, [], 1)
    assert re.fullmatch(r"gpushim: may be unrelated: .*\n", run.stderr)
    shown = machine.run(program, CUDA_VISIBLE_DEVICES="-1", GPUSHIM_LEVEL="all")
    assert "gpushim: held[" in shown.stderr
