"""The warning about a start that is spent on compiling PTX."""

import os
import time

import pytest
from harness import golden
from harness.places import IMAGES

pytestmark = pytest.mark.native
VARYING = [*golden.DURATIONS, (r"\d+ images?", "<some> images")]


def long_kernel(branches):
    """PTX that takes a real compiler a while: about 10 seconds for 1,500 branches."""
    steps = "".join(
        f"setp.eq.u32 p, n, {i}; @p bra L{i}; ld.global.f32 x, [a+{4 * i}];"
        f"div.rn.f32 y, y, x; st.global.f32 [a+{4 * i + 4}], y;\nL{i}:\n"
        for i in range(branches)
    )
    return (
        ".version 7.0\n.target sm_75\n.address_size 64\n"
        ".visible .entry scale(.param .u64 pa, .param .u32 pn) {\n"
        ".reg .pred p; .reg .u64 a; .reg .u32 n; .reg .f32 x, y;\n"
        f"ld.param.u64 a, [pa]; ld.param.u32 n, [pn]; mov.f32 y, 1.0;\n{steps}ret;\n}}\n\0"
    )


def holder(machine, name, image):
    return machine.compile("holds_image.c", f'-DIMAGE_FILE="{image}"', name=name)


@pytest.fixture
def program(machine):
    (machine.folder / "long.ptx").write_text(long_kernel(400))
    holder(machine, "libslow.so", machine.folder / "long.ptx")
    return machine.build("starts_slowly.c")


@pytest.mark.any_driver
def test_library_without_machine_code_gets_one_warning_and_its_fix_works(machine, program):
    slow = machine.folder / "libslow.so"
    rebuilt = holder(machine, "librebuilt.so", IMAGES / "t130_sm90.fatbin")
    uncached = {"SIM_JIT": 700, "CUDA_CACHE_DISABLE": 1}
    strict = ("run", "--fail-on-finding", "--on-finding=abort", "--")
    runs = machine.side_by_side(
        slow=lambda m: m.run(program, "99", slow, GPUSHIM_ON_FINDING="abort", **uncached),
        under_run=lambda m: m.gpushim(*strict, program, "99", slow, **uncached),
        generated=lambda m: m.run(program, "99", machine.folder / "long.ptx", **uncached),
        brief=lambda m: m.run(program, "1", slow, **uncached),
        rebuilt=lambda m: m.run(program, "99", rebuilt, **uncached),
    )
    print(runs["slow"].stderr)
    assert {(run.status, run.stdout) for run in runs.values()} == {(0, "done\n")}
    (finding,) = runs["slow"].findings
    assert (finding["diagnosis"], finding["severity"]) == ("slow-jit", "warning")
    assert (finding["library"], finding["cache"]["state"]) == (str(slow), "disabled")
    assert finding["compiled"][0]["milliseconds"] > 5000
    assert runs["under_run"].stderr.startswith("gpushim: warning[slow-jit]: compiling PTX")
    assert [runs[name].stderr for name in ("generated", "brief", "rebuilt")] == [""] * 3


@pytest.mark.any_driver
@pytest.mark.parametrize("way", ["module", "library"])
def test_ptx_file_that_is_loaded_by_its_path_gets_the_warning(machine, program, way):
    path = machine.folder / "kernels.ptx"
    path.write_text(long_kernel(400).rstrip("\0"))
    run = machine.run(program, "99", path, BY_PATH=way, SIM_JIT=2600, CUDA_CACHE_DISABLE=1)
    print(run.stdout, run.stderr)
    (finding,) = run.findings
    assert (run.status, finding["diagnosis"]) == (0, "slow-jit")
    assert finding["compiled"][0]["path"] == str(path)
    assert "kernels.ptx has no machine code" in finding["summary"]
    assert f"-cubin -arch=sm_{machine.arch}" in finding["text"]


def test_report_and_what_it_says_of_the_cache(machine, program, request):
    def cache(name, size=0, age=0):
        code = machine.folder / name / "a/b/code"
        code.parent.mkdir(parents=True)
        code.touch()
        os.truncate(code, size)
        os.utime(code, (time.time() - age,) * 2)
        return machine.folder / name

    small = holder(machine, "libsmall.so", IMAGES / "t130_ptx75.fatbin")
    slow = holder(machine, "libsolver.so", IMAGES / "t124_ptx80.fatbin")
    settings = {
        "works": {"HOME": machine.folder},
        "no-folder": {"HOME": None},
        "unwritable": {"CUDA_CACHE_PATH": machine.folder / "long.ptx/cache"},
        "full": {"CUDA_CACHE_PATH": cache("full", 1 << 30)},
        "too-small": {"CUDA_CACHE_PATH": cache("old", age=999), "CUDA_CACHE_MAXSIZE": 4096},
        "hit": {"CUDA_CACHE_PATH": cache("warm", 4096, age=999)},
    }
    runs = machine.side_by_side(
        **{
            state: lambda m, more=more: m.run(program, "2", small, slow, slow, SIM_JIT=900, **more)
            for state, more in settings.items()
        }
    )
    # Loads that add nothing to a working cache were slow for another reason.
    assert runs.pop("hit").stderr == ""
    assert {state: run.findings[0]["cache"]["state"] for state, run in runs.items()} == {
        state: state for state in runs
    }
    assert "export CUDA_CACHE_MAXSIZE=4294967296" in runs["full"].stderr
    assert not (machine.folder / ".nv").exists()
    text = golden.normalize(runs["works"].stderr, machine.folder, VARYING)
    golden.compare("slow_jit", text, request.config.getoption("--update-golden"))


def test_threads_that_wait_side_by_side_count_their_time_once(machine):
    library = holder(machine, "libsolver.so", IMAGES / "t124_ptx80.fatbin")
    program = machine.build("starts_slowly.c")
    machine.run_silent(program, "1", library, THREADS=8, SIM_JIT=400, CUDA_CACHE_DISABLE=1)


def test_job_that_is_killed_while_compiling_names_the_library(machine):
    library = holder(machine, "libsolver.so", IMAGES / "t124_ptx80.fatbin")
    command = ("timeout", "--foreground", "8", machine.build("starts_slowly.c"), "1", library)
    run = machine.gpushim("run", "--", *command, SIM_JIT=30000)
    print(run.stderr)
    assert f"{library}, whose PTX must be compiled for sm_90" in run.stderr
    assert "fix      if it is compiling" in run.stderr


def test_forced_compile_is_blamed_on_the_variable(machine):
    program = machine.build("needs_jit.cu", targets="sm_90 compute_90")
    run = machine.run(program, SIM_JIT=5100, CUDA_FORCE_PTX_JIT=1, CUDA_CACHE_DISABLE=1)
    assert run.findings[0]["summary"].endswith("CUDA_FORCE_PTX_JIT is set")
    assert "rebuild" not in run.stderr
    machine.run_silent(program, SIM_JIT=5100)


@pytest.mark.real_gpu
def test_cache_spares_the_next_run_when_the_warning_says_so(machine, program):
    (machine.folder / "longer.ptx").write_text(long_kernel(1800))
    slow = holder(machine, "liblonger.so", machine.folder / "longer.ptx")
    runs = machine.side_by_side(
        roomy=lambda m: [m.run(program, "1", slow, CUDA_CACHE_PATH=m.folder / "c") for _ in "12"],
        tiny=lambda m: [
            m.run(program, "1", slow, CUDA_CACHE_PATH=m.folder / "c", CUDA_CACHE_MAXSIZE=4096)
            for _ in "12"
        ],
    )
    states = {
        name: [finding["cache"]["state"] for run in pair for finding in run.findings]
        for name, pair in runs.items()
    }
    assert states == {"roomy": ["works"], "tiny": ["too-small", "too-small"]}
    assert runs["roomy"][0].findings[0]["cache"]["size"] > 0
