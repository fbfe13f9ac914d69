"""Calls that fail or crash because cuBLAS or cuDNN runs with a part from another release."""

import json
import shutil
import signal
from dataclasses import dataclass
from pathlib import Path

import pytest
from harness.mixes import after_fix
from harness.places import SIMULATED

pytestmark = pytest.mark.native
only_cublas = pytest.mark.parametrize("library", ["cublas"], indirect=True)


@dataclass
class Installation:
    whole: Path
    part: Path


@dataclass
class Library:
    ours: Installation
    other: Installation
    program: Path
    call: str


def install(machine, folder, release, whole, part):
    (machine.folder / folder).mkdir()
    number = f"-DRELEASE={release}"
    part = machine.compile("library_part.c", number, f"-Wl,-soname,{part}", name=f"{folder}/{part}")
    flags = [number, "-DHAS_PART", part, f"-Wl,-soname,{whole},--enable-new-dtags,-rpath,$ORIGIN"]
    whole = machine.compile("stand_in_library.c", *flags, name=f"{folder}/{whole}")
    return Installation(whole, part)


LIBRARIES = {
    "cublas": ("libcublas.so.12", "libcublasLt.so.12", "gemv"),
    "cudnn9": ("libcudnn.so.9", "libcudnn_graph.so.9", "many"),
    "cudnn8": ("libcudnn.so.8", "libcudnn_ops_infer.so.8", "many"),
}


@pytest.fixture(params=LIBRARIES)
def library(machine, request):
    *names, call = LIBRARIES[request.param]
    ours, other = install(machine, "ours", 2, *names), install(machine, "other", 1, *names)
    search = f"-Wl,--enable-new-dtags,-rpath,{ours.whole.parent}"
    return Library(ours, other, machine.compile("calls_libraries.c", ours.whole, search), call)


def copied_alone(machine, path):
    (machine.folder / "alone").mkdir()
    return Path(shutil.copy(path, machine.folder / "alone"))


def files_in(finding):
    return [Path(finding[key]["path"]) for key in ("needy", "chosen", "right_copy")]


def only_mismatch(machine, command, **variables):
    run = machine.run_unharmed(*command, **variables)
    print(run.stderr)
    (finding,) = run.findings
    assert finding["diagnosis"] == "library-mismatch"
    fixed = after_fix(machine, finding, command, **variables)
    assert (fixed.status, fixed.stderr) == (0, "")
    return finding


@pytest.mark.parametrize("way", ["LIBRARIES_FIRST", "ALSO_PRELOAD"])
@pytest.mark.parametrize("copies", [1, 2])
def test_part_of_another_release(machine, library, way, copies):
    part = copied_alone(machine, library.other.part)
    steps = [f"open={library.other.whole}"] * (copies - 1) + [library.call]
    mixed = {way: part if way == "ALSO_PRELOAD" else part.parent}
    finding = only_mismatch(machine, [library.program, *steps], **mixed)
    assert files_in(finding) == [library.ours.whole, part, library.ours.part]
    assert (finding["found_by"] == "LD_LIBRARY_PATH") == (way == "LIBRARIES_FIRST")
    assert ("likely" in finding["summary"]) == (library.call == "gemv")


@pytest.mark.parametrize("way", ["LIBRARIES_FIRST", "ALSO_PRELOAD"])
@pytest.mark.parametrize("copies", [1, 2])
def test_library_copied_without_its_parts(machine, library, way, copies):
    whole, ours = copied_alone(machine, library.other.whole), library.ours
    steps = [f"open={ours.whole}"] * (copies - 1) + [library.call]
    mixed = {"LIBRARIES_FIRST": f"{whole.parent}:{ours.part.parent}"}
    if way == "ALSO_PRELOAD":
        mixed = {"LIBRARIES_FIRST": ours.part.parent, "ALSO_PRELOAD": whole}
    finding = only_mismatch(machine, [library.program, *steps], **mixed)
    assert files_in(finding) == [ours.part, whole, ours.whole]
    assert (finding["found_by"] == "LD_LIBRARY_PATH") == (way == "LIBRARIES_FIRST")


def test_library_bundled_without_its_parts(machine, library):
    whole, ours = copied_alone(machine, library.other.whole), library.ours
    search = f"-Wl,--disable-new-dtags,-rpath,{whole.parent},-rpath-link,{ours.part.parent}"
    program = machine.compile("calls_libraries.c", whole, search, name="bundler")
    finding = only_mismatch(machine, [program, library.call], LIBRARIES_FIRST=ours.part.parent)
    assert files_in(finding) == [ours.part, whole, ours.whole]
    assert f"the library's directory has no {ours.part.name}" in finding["text"]


def test_library_loaded_under_its_full_version(machine, library):
    part = copied_alone(machine, library.other.part)
    full = library.ours.whole.rename(f"{library.ours.whole}.1.0")
    library.ours.whole.symlink_to(full.name)
    command = [library.program, library.call]
    finding = only_mismatch(machine, command, ALSO_PRELOAD=full, LIBRARIES_FIRST=part.parent)
    assert files_in(finding) == [full, part, library.ours.part]


def without_version(path):
    link = path.with_suffix("")
    link.symlink_to(path.name)
    return link


def test_part_preloaded_through_a_link(machine, library):
    link = without_version(copied_alone(machine, library.other.part))
    finding = only_mismatch(machine, [library.program, library.call], ALSO_PRELOAD=link)
    assert files_in(finding) == [library.ours.whole, link, library.ours.part]


@only_cublas
def test_part_that_is_on_the_path_but_not_in_use_is_not_blamed(machine, library):
    unused, link = copied_alone(machine, library.other.part), without_version(library.ours.part)
    run = machine.run_unharmed(
        library.program, "gemv", GEMV_FAILS=1, ALSO_PRELOAD=link, LIBRARIES_FIRST=unused.parent
    )
    assert run.diagnoses == ["library-error"]


@pytest.mark.parametrize("library", ["cudnn9"], indirect=True)
def test_plan_refused_for_a_mix(machine, library):
    part = copied_alone(machine, library.other.part)
    steps = [f"open={library.other.whole}", "refuse", "give up"]
    (finding,) = machine.run_unharmed(library.program, *steps, ALSO_PRELOAD=part).findings
    assert files_in(finding) == [library.ours.whole, part, library.ours.part]


@only_cublas
@pytest.mark.parametrize("copied", ["whole", "part"])
def test_copy_of_the_same_release_is_not_blamed(machine, library, copied):
    copy = copied_alone(machine, getattr(library.ours, copied))
    folders = f"{copy.parent}:{library.ours.part.parent}"
    steps = [f"open={library.other.whole}", "gemv"]
    run = machine.run_unharmed(library.program, *steps, GEMV_FAILS=1, LIBRARIES_FIRST=folders)
    assert run.diagnoses == ["library-error"]


@pytest.fixture
def mixed(machine, library):
    return {"LIBRARIES_FIRST": copied_alone(machine, library.other.part).parent}


@pytest.fixture
def starts_cuda(machine):
    starter = machine.compile("starts_cuda.c", SIMULATED / "libcuda.so.1", name="libstarter.so")
    return {"ALSO_PRELOAD": starter, "MIX_CRASHES": 1}


@only_cublas
def test_crash_under_a_mix_is_explained_and_the_fix_works(machine, library, mixed, starts_cuda):
    command = [library.program, "create", "gemv"]
    run = machine.run_unharmed(*command, **starts_cuda, **mixed)
    print(run.stderr)
    (finding,) = run.findings
    assert (run.status, finding["reason"]) == (-signal.SIGSEGV, "mixed-libraries")
    assert "gets its libcublasLt.so.12 from another release" in finding["summary"]
    assert (finding["call"], len(finding["arguments"])) == ("cublasSgemv", 12)
    fixed = after_fix(machine, finding, command, **starts_cuda, **mixed)
    assert (fixed.status, fixed.stderr, fixed.lines) == (0, "", [])


@only_cublas
def test_mix_is_not_blamed_for_a_crash_elsewhere(machine, library, mixed, starts_cuda):
    command = [library.program, "create", f"signal={signal.SIGSEGV:d}"]
    (finding,) = machine.run_unharmed(*command, **starts_cuda, **mixed).findings
    assert "libcublasLt" not in finding["text"]


def test_mix_in_an_older_log_is_still_mentioned(machine):
    line = {"schema": 1, "type": "finding", "diagnosis": "library-mismatch", "cause": "1"}
    line |= {"summary": "a mix", "held": True, "probe": True, "may_crash": True}
    (machine.folder / "old.jsonl").write_text(json.dumps(line) + "\n")
    assert (
        "may be unrelated: [library-mismatch] a mix"
        in machine.gpushim("report", "old.jsonl").stdout
    )
