"""Each rule about arguments, broken alone. rules/*.tsv hold what a real H100 answered."""

import re
import subprocess

import pytest
from harness import golden, toolkits
from harness.places import IMAGES, ROOT, SIMULATED
from harness.programs import SHARED_13

pytestmark = pytest.mark.any_driver

LIBRARIES = {
    "blas": ["cublas", "cublasLt", "cusolver"],
    "cudnn": ["cudnn"],
    "other_libraries": ["cufft", "cusparse", "nccl"],
}
FAMILIES = [
    *["tensor_maps", "virtual_memory", "shared_memory", "pitches", "graphs", "runtime"],
    *[pytest.param(name, marks=[pytest.mark.native, pytest.mark.thorough]) for name in LIBRARIES],
]


def table_of(family):
    return ROOT / f"tests/rules/{family}.tsv"


def attempt(machine, family, *options):
    if (machine.arch, machine.cuda, machine.gpu_count) != (90, 13000, 1):
        pytest.skip("the tables are those of one sm_90 GPU under a CUDA 13.0 driver")
    variables = {"IMAGE": IMAGES / "t130_sm90.cubin", "NCCL_SOCKET_IFNAME": "lo"}
    parts = toolkits.installed_libraries(LIBRARIES.get(family, []))
    if machine.simulated:
        variables["RECORDED_ANSWERS"] = table_of(family)
    if machine.simulated and parts:
        variables["ALSO_PRELOAD"] = machine.compile(
            "replayed_libraries.c", SIMULATED / "libcuda.so.1", name="libreplayed.so"
        )
    source = "runtime.cu" if family == "runtime" else f"{family}.c"
    program = machine.build(source, SHARED_13, parts=parts)
    run = machine.run(program, *options, GPUSHIM_LEVEL="all", **variables)
    print(run.stderr)
    return run, [row.split("\t") for row in run.stdout.splitlines() if "\t" in row]


@pytest.mark.parametrize("family", FAMILIES)
def test_each_broken_rule_is_named(machine, request, family):
    run, rows = attempt(machine, family)
    if request.config.getoption("--update-golden") and not machine.simulated:
        table_of(family).write_text("".join(f"{name}\t{code}\n" for name, code, *_ in rows))
    assert [row[:2] for row in rows] == [
        row.split("\t") for row in table_of(family).read_text().splitlines()
    ]
    found = {line["test"]: line for line in run.lines if line["type"] == "finding"}
    assert set(found) == {name for name, code, *_ in rows if code not in ("0", "crash")}
    text = ""
    for name, _, *nearest in (row for row in rows if row[0] in found):
        finding = found[name]
        if nearest:
            assert finding["argument"]["nearest"] == int(nearest[0]), name
        text += f"{name}\n  [{finding['diagnosis']}] {finding['summary']}\n"
        text += "".join(f"  fix: {fix['text']}\n" for fix in finding["fixes"][:1])
    text = re.sub(r"0x[0-9a-f]{8,}", "<address>", text)
    golden.compare(f"rules_{family}", text, request.config.getoption("--update-golden"))


@pytest.mark.parametrize("family", FAMILIES)
def test_each_fix_works_in_silence(machine, family):
    run, rows = attempt(machine, family, "--fixed")
    assert len(rows) == len(table_of(family).read_text().splitlines())
    assert [row for row in rows if row[1] != "0"] == []
    assert run.findings == []


@pytest.mark.native
@pytest.mark.thorough
def test_tables_of_signatures_agree_with_the_headers(tmp_path):
    script = ROOT / "scripts/generate/library_signatures.py"
    command = ["python3", "-B", script, toolkits.include_folder("13.0"), tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if "lacks these headers" in done.stderr:
        pytest.skip(done.stderr.strip())
    assert done.returncode == 0, done.stderr

    def signatures(path):
        rows = [row.split(maxsplit=1) for row in path.read_text().splitlines()]
        return {row[0]: row[1:] for row in rows if row[0] not in ("#", "enum")}

    for table in (ROOT / "shim/api/libraries").iterdir():
        kept, found = signatures(table), signatures(tmp_path / table.name)
        shared = kept.keys() & found.keys()
        assert len(shared) > len(kept) / 2
        assert {name: kept[name] for name in shared} == {name: found[name] for name in shared}
