"""gpushim report, on logs from many hosts and in poor shape."""

import bz2
import gzip
import json
import lzma

import pytest
from harness.places import ROOT

pytestmark = pytest.mark.native


def line(rank, kind="finding", /, **fields):
    return (
        json.dumps(
            {
                "schema": 1,
                "type": kind,
                "time_us": 1_700_000_000_000_000 + (rank - 70) ** 2,
                "host": f"node{rank // 8}.cluster.example",
                "pid": 100 + rank,
                "rank": rank,
                "gpu": {"name": "NVIDIA H100"},
                "driver": {"release": "570.86" if 64 <= rank < 80 else "580.65"},
                **(
                    {
                        "diagnosis": "ptx-too-new",
                        "cause": "1",
                        "summary": "it broke",
                        "call": "cuInit",
                        "code": 222,
                        "fixes": [{"text": "fix it"}],
                    }
                    if kind == "finding"
                    else {}
                ),
            }
            | fields,
            separators=(",", ":"),
        )
        + "\n"
    )


@pytest.fixture
def report(machine):
    def run(text, *options):
        (machine.folder / "job.jsonl").write_bytes(
            text if isinstance(text, bytes) else text.encode()
        )
        return machine.gpushim("report", *options, "job.jsonl", sanitized=True)

    return run


def test_first_rank_and_what_sets_the_failing_ones_apart(machine):
    (machine.folder / "logs/deeper").mkdir(parents=True)
    (machine.folder / "logs/slurm.out").write_text("other output\n")
    for rank in range(128):
        text = line(rank, "rank") + (line(rank) if 64 <= rank < 80 else "")
        (machine.folder / f"logs/deeper/{rank}.jsonl").write_text(text)
    run = machine.gpushim("report", "logs", "logs/deeper/70.jsonl", sanitized=True)
    assert run.stderr == "gpushim: skipped 1 file with no log lines: logs/slurm.out\n"
    assert run.stdout.splitlines()[-5:] == [
        "  count  16 times, in 16 processes on 2 hosts",
        "  first  rank 70 on node8.cluster.example at 2023-11-14 22:13:20 UTC",
        "  ranks  64-79 (16 of the 128 that logged)",
        "  apart  only these ranks have host node8.cluster.example, node9.cluster.example",
        "         only these ranks have driver 570.86",
    ]


def test_no_trait_is_blamed_that_a_healthy_rank_shares(report):
    assert "no host, GPU or driver sets them apart" in report(line(0) + line(1, "rank")).stdout


@pytest.mark.parametrize(
    ("change", "note"),
    [
        (lambda text: text.replace("\n", "\r\n"), ""),
        (lambda text: "\n \n" + text.replace("\n", "\n\n"), ""),
        (lambda text: "\ufeff" + text, ""),
        (lambda text: text.rstrip(), ""),
        (lambda text: text + line(5)[:40], "truncated at line 3"),
        (lambda text: line(5)[:40] + text, "skipped 1 line"),
        (lambda text: "\0" * 99 + "\n" + text, "skipped 1 line"),
        (
            lambda text: text.replace('"schema":1', '"schema":2, "new": [{}]'),
            "from a later version",
        ),
        (lambda text: text + line(1, "future"), "from a later version"),
        (lambda text: text.replace('"pid"', '"asked": 18446744073709551615, "pid"'), ""),
    ],
)
def test_log_in_poor_shape_is_read_as_far_as_it_goes(report, change, note):
    text = line(1) + line(2)
    expected = report(text).stdout
    run = report(change(text))
    assert (run.status, run.stdout) == (0, expected)
    assert note in run.stderr if note else run.stderr == ""


def test_fields_of_the_wrong_type(report):
    run = report(line(1, rank="x", summary=5, fixes={}, text=[], time_us=1e300, host=None, gpu=3))
    assert (run.status, "error[ptx-too-new]" in run.stdout) == (0, True)


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"hello\n", "is not a JSON log"), (line(1).encode("utf-16"), "UTF-16")],
)
def test_other_file_is_refused(report, content, message):
    run = report(content)
    assert (run.status, message in run.stderr) == (2, True)


def test_missing_log_loses_none_of_the_others(machine):
    run = machine.gpushim("report", "absent", "-", stdin=line(1), sanitized=True)
    assert (run.status, "absent: No such file" in run.stderr, "it broke" in run.stdout) == (
        2,
        True,
        True,
    )


def test_empty_log(report):
    assert report("").stdout == "gpushim: no findings in 0 lines of log\n"


def test_markdown_has_no_private_names_and_no_markup(report):
    text = "gpushim: error[x]: ```\n<b>`/home/mina/a` /scratch/u/mina/b "
    text += "\x1b[2J pytest-of-mina on node0 mineral\n"
    run = report(line(1, text=text, user="mina", home="/scratch/u/mina") + line(900), "--markdown")
    body = run.stdout.split("\n", 2)[2]
    assert body.startswith("``````text\n") and body.endswith("\n``````\n")
    assert "`~/a` ~/b \\x1b[2J pytest-of-USER on host-1 mineral" in body
    assert "node" not in body and "cluster" not in body


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("job.jsonl.gz", gzip.compress(line(1).encode())),
        ("job.xz", lzma.compress(line(1).encode())),
        ("job.bz2", bz2.compress(line(1).encode())),
        ("labelled.log", f"2026-01-02T03:04:05Z [rank1]: {line(1)}".encode()),
        ("slurm-7.out", f"Welcome to the cluster\n{line(1)}".encode()),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_log_in_a_folder_reads_as_when_named(machine, name, content):
    (machine.folder / "logs").mkdir()
    (machine.folder / "logs" / name).write_bytes(content)
    named = machine.gpushim("report", f"logs/{name}", sanitized=True)
    assert "it broke" in named.stdout
    assert ("skipped 1 line" in named.stderr) == bool(named.stderr) == name.endswith(".out")
    (machine.folder / "logs/copy.jsonl").write_text(line(1))
    (machine.folder / "logs/weights.pt").write_bytes(bytes(range(256)) * 99)
    run = machine.gpushim("report", "logs", sanitized=True)
    assert (run.status, run.stdout) == (0, named.stdout)
    assert run.stderr.endswith("no log lines: logs/weights.pt\n")
    (machine.folder / "logs/copy.jsonl").unlink()
    assert machine.gpushim("report", "logs").stdout == named.stdout


def test_damaged_compressed_log_is_no_all_clear(report):
    run = report(gzip.compress("".join(map(line, range(9))).encode())[:-30])
    assert (run.status, "no findings" in run.stdout, "to its end" in run.stderr) == (2, False, True)


def test_markdown_keeps_words_that_are_also_names(report):
    kept = "systemctl start nvidia-fabricmanager on gpu 0, /dev/nvidia0, /proc/driver/nvidia/gpus, "
    kept += "/srv/site-packages/nvidia/lib --device gpu"
    hidden = "/data/nvidia/run nvidia@gpu --master_addr=gpu tcp://gpu:1 --user nvidia"
    rows = [["gpu", kept], ["in", hidden]]
    text = report(line(1, host="gpu", user="nvidia", rows=rows), "--markdown").stdout
    assert f"  gpu    {kept}\n" in text
    assert "/data/USER/run USER@host-1 --master_addr=host-1 tcp://host-1:1 --user USER" in text
    assert "rank 1 on host-1 " in text


def test_concurrent_writers_never_interleave(machine):
    program = machine.build("contexts.c")
    run = machine.run("sh", "-c", f"for i in $(seq 60); do {program} time_across & done; wait")
    assert len(run.findings) == 60
    assert (
        "60 times, in 60 processes"
        in machine.gpushim("report", "-", stdin=(machine.folder / "log.jsonl").read_text()).stdout
    )


def test_log_of_schema_1_stays_readable(machine):
    """This log was written by the first release, and is never regenerated."""
    run = machine.gpushim("report", ROOT / "tests/golden/schema-1.jsonl", sanitized=True)
    assert (run.status, run.stderr) == (0, "")
    assert run.stdout == (ROOT / "tests/golden/schema-1.txt").read_text()


def test_summary_as_json(report):
    lines = line(0) + line(0, "exit", status=1) + line(1, cause="2", held=True, summary="a probe")
    document = json.loads(report(lines, "--json").stdout)
    assert (document["schema"], document["type"]) == (1, "summary")
    assert [(cause["verdict"], cause["summary"]) for cause in document["causes"]] == [
        ("fatal", "it broke"),
        ("may-be-unrelated", "a probe"),
    ]
    assert document["causes"][0]["text"] in report(lines).stdout


def test_log_that_starts_with_a_block_of_nuls(report):
    assert "it broke" in report(bytes(2048) + line(0).encode()).stdout


HUNG = (ROOT / "tests/bench/hung_ranks.jsonl").read_text()
BLOCKED = [each for each in map(json.loads, HUNG.splitlines()) if each["type"] == "wait"]


def as_log(lines):
    return "".join(json.dumps(each, separators=(",", ":")) + "\n" for each in lines)


@pytest.mark.parametrize(("seconds", "is_hung"), [(60, False), (-60, True)])
def test_rotated_log_is_judged_by_its_times_and_not_its_names(machine, seconds, is_hung):
    """Each wait returns, in another file: later, or in an earlier step."""
    ends = as_log(
        each | {"state": "returned", "time_us": each["time_us"] + seconds * 10**6}
        for each in BLOCKED
    )
    (machine.folder / "logs").mkdir()
    (machine.folder / "logs/job.jsonl").write_text(HUNG if is_hung else ends)
    (machine.folder / "logs/job.jsonl.1").write_text(ends if is_hung else HUNG)
    text = machine.gpushim("report", "logs").stdout
    assert ("error[hang]" in text, "no findings" in text) == (is_hung, not is_hung)


def test_tail_of_a_hung_jobs_log_is_no_all_clear(report):
    run = report(as_log(BLOCKED))
    assert ("no findings" in run.stdout, "still blocked" in run.stderr) == (False, True)
