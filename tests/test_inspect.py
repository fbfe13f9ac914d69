"""gpushim inspect, against a real driver's answers and against cuobjdump."""

import json
import os
import re
import shutil
import struct
import subprocess
import zipfile

import pytest
from harness import programs, toolkits
from harness.places import IMAGES, ROOT
from harness.programs import STATIC_13

pytestmark = pytest.mark.native
HOPPER = ("--gpu", "sm_90", "--cuda", "13.0")
SOUND = IMAGES / "t130_sm90.fatbin"


@pytest.fixture
def inspect(machine):
    def run(*arguments, **variables):
        done = machine.gpushim("inspect", "--json", *arguments, sanitized=True, **variables)
        assert "Sanitizer" not in done.stderr and "runtime error" not in done.stderr, done.stderr
        done.report = json.loads(done.stdout) if done.stdout else None
        done.files = (
            {os.path.basename(file["path"]): file for file in done.report["files"]}
            if done.report
            else {}
        )
        done.verdicts = {name: file["verdict"] for name, file in done.files.items()}
        return done

    return run


def test_agrees_with_a_real_driver(inspect):
    rows = [line.split("\t") for line in (IMAGES / "outcomes.tsv").read_text().splitlines()[1:]]
    run = inspect(*HOPPER, *[IMAGES / row[0] for row in rows])
    for name, code, *_ in rows:
        # Only the driver can judge PTX syntax.
        loads = code == "0" or (name.startswith("bad_") and name.endswith(".ptx"))
        assert (run.verdicts.get(name) in ("runs", "runs-after-jit")) == loads, name
        if code in ("209", "222"):
            diagnosis = run.files[name]["verdicts"][0]["diagnosis"]
            assert diagnosis == {"209": "wrong-arch", "222": "ptx-too-new"}[code], name


@pytest.mark.parametrize(
    "name", ["libcudadevrt.a", "libcurand.so", "libcublas.so", "libnccl.so", "libcusolver.so"]
)
@pytest.mark.thorough
def test_agrees_with_cuobjdump(inspect, name):
    library = next(toolkits.toolkit("13.0").glob(f"targets/*/lib/{name}"), None)
    if not library:
        pytest.skip("the toolkit here lacks this library")
    listing = subprocess.check_output(
        [toolkits.fetch("cuobjdump-13.0") / "bin/cuobjdump", "-all", "-lelf", "-lptx", library],
        text=True,
    )
    expected = {
        (kind, arch) for arch, kind in re.findall(r"\.(sm_\d+a?)f?\.(cubin|ptx)$", listing, re.M)
    }
    (file,) = inspect(*HOPPER, library).files.values()
    assert {
        (each["kind"], each["target"].rstrip("f"))
        for each in file["targets"]
        if each["kind"] != "lto-ir"
    } == expected


@pytest.mark.parametrize(("name", "least"), [("libcublasLt.so", 1000), ("libcufft.so", 20000)])
def test_libraries_that_lack_targets_by_design(inspect, name, least):
    library = next(toolkits.toolkit("13.0").glob(f"targets/*/lib/{name}"), None)
    if not library:
        pytest.skip("the toolkit here lacks this library")
    run = inspect(*HOPPER, library)
    assert (run.status, run.verdicts[name], run.files[name]["containers"] > least) == (
        0,
        "runs-partly",
        True,
    )


def test_program_with_its_libraries(machine, inspect):
    library = machine.build(
        "solver_library.cu",
        targets="sm_80",
        name="lib/libsolver.so",
        flags=["-shared", "-Wl,-soname,libsolver.so"],
    )
    program = machine.build("garbage_size.cu", parts=[library], flags=["-Wl,-rpath,$ORIGIN/lib"])
    run = inspect(*HOPPER, program)
    assert (run.status, run.verdicts) == (
        1,
        {"garbage_size": "no-gpu-code", "libsolver.so": "fails"},
    )
    assert "code=sm_90" in str(run.files["libsolver.so"]["verdicts"][0]["fixes"])
    library.unlink()
    assert [inspect(*HOPPER, *strict, program).status for strict in ([], ["--strict"])] == [0, 1]


def test_linkers_stub_counts_for_nothing(machine, inspect):
    (own,) = programs.objects("wrong_arch.cu", "13.0", "sm_90")
    subprocess.run(
        [toolkits.toolkit("13.0") / "bin/nvcc", own, "-o", machine.folder / "app"], check=True
    )
    assert [inspect("--gpu", gpu, "app").verdicts["app"] for gpu in ("90", "75")] == [
        "runs",
        "fails",
    ]


@pytest.mark.parametrize(
    ("targets", "verdict"),
    [("sm_75 compute_75", "runs-after-jit"), ("sm_75", "fails"), ("sm_90", "runs")],
)
def test_separate_compilation(machine, inspect, targets, verdict):
    program = machine.build("wrong_arch.cu", STATIC_13, f"-rdc=true {targets}")
    assert inspect(*HOPPER, program).verdicts["wrong_arch"] == verdict


def test_archive_runs_partly_and_names_its_kernels(machine, inspect):
    members = [
        *programs.objects("wrong_arch.cu", "13.0", "sm_90"),
        *programs.objects("solver_library.cu", "13.0", "sm_80"),
    ]
    subprocess.run(["ar", "rcs", machine.folder / "libmix.a", *members], check=True)
    run = inspect(*HOPPER, "--kernels", "libmix.a")
    (verdict,) = run.files["libmix.a"]["verdicts"]
    assert (run.status, verdict["verdict"], verdict["kernels"]) == (
        0,
        "runs-partly",
        ["solver::count(unsigned long*)"],
    )
    assert inspect(*HOPPER, "--strict", "libmix.a").status == 1


def test_code_in_plain_data(machine, inspect):
    library = machine.compile("holds_image.c", f'-DIMAGE_FILE="{SOUND}"', name="libholder.so")
    assert inspect(*HOPPER, library).verdicts == {"libholder.so": "runs"}


def test_unknown_kind_of_entry(machine, inspect):
    image = bytearray((IMAGES / "t124_sm80.fatbin").read_bytes())
    struct.pack_into("<H", image, 16, 0x100)
    (machine.folder / "new.fatbin").write_bytes(image)
    run = inspect(*HOPPER, "new.fatbin")
    assert (run.status, run.verdicts) == (0, {"new.fatbin": "cannot-tell"})


def test_wheel_and_folder(machine, inspect):
    (machine.folder / "venv/lib").mkdir(parents=True)
    (machine.folder / "venv/lib64").symlink_to("lib")
    with zipfile.ZipFile(machine.folder / "venv/lib/ops.whl", "w", zipfile.ZIP_DEFLATED) as wheel:
        wheel.write(
            machine.build("solver_library.cu", targets="sm_80", flags=["-shared"]), "ops/_C.so"
        )
        wheel.writestr("ops/__init__.py", "")
    shutil.copy(SOUND, machine.folder / "venv/lib")
    run = inspect(*HOPPER, "venv")
    assert [(file["path"], file["verdict"]) for file in run.report["files"]] == [
        ("venv/lib/ops.whl!ops/_C.so", "fails"),
        ("venv/lib/t130_sm90.fatbin", "runs"),
    ]


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: b"\xef\xbb\xbf" + text,
        lambda text: b"/* .target sm_10 */\n" + b"// licence\n" * 999 + text,
    ],
)
def test_ptx_reads_the_same(machine, inspect, change):
    original = IMAGES / "t130_ptx90.ptx"
    (machine.folder / "copy").write_bytes(change(original.read_bytes()))
    run = inspect(*HOPPER, original, "copy")
    assert run.files["copy"] | {"path": ""} == run.files[original.name] | {"path": ""}


def bomb(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("big.so", b"\x7fELF" + bytes(80 << 20))


@pytest.mark.parametrize(
    ("name", "make", "message"),
    [
        ("cut.fatbin", lambda path: path.write_bytes(SOUND.read_bytes()[:999]), "truncated"),
        (
            "cut.cubin",
            lambda path: path.write_bytes((IMAGES / "t130_sm90.cubin").read_bytes()[:999]),
            "truncated",
        ),
        ("cut.so", lambda path: path.write_bytes(open("/bin/sh", "rb").read(9999)), "truncated"),  # noqa: SIM115
        ("cut.a", lambda path: path.write_bytes(b"!<arch>\nshort"), "truncated"),
        ("cut.whl", lambda path: path.write_bytes(b"PK\3\4short"), "truncated"),
        (
            "bad.fatbin",
            lambda path: path.write_bytes(SOUND.read_bytes()[:16] + bytes(99999)),
            "damaged",
        ),
        ("empty.ptx", lambda path: path.touch(), "is empty"),
        ("script", lambda path: path.write_text("#!/bin/sh\n"), "is not a program"),
        ("loop", lambda path: path.symlink_to("loop"), "link loop"),
        ("fifo", os.mkfifo, "FIFO"),
        ("bomb.whl", bomb, "zip bomb"),
        ("absent", lambda path: None, "No such file"),
    ],
)
def test_bad_input_is_named_and_the_rest_is_reported(machine, inspect, name, make, message):
    make(machine.folder / name)
    run = inspect(*HOPPER, name, SOUND, timeout=20)
    assert (run.status, run.verdicts) == (2, {SOUND.name: "runs"})
    assert re.fullmatch(f"gpushim: {name}.*{message}.*\n", run.stderr)
    assert len(run.report["errors"]) == 1


def test_folder_with_a_loop_and_a_fifo(machine, inspect):
    (machine.folder / "up").symlink_to(".")
    os.mkfifo(machine.folder / "pipe")
    shutil.copy(SOUND, machine.folder)
    run = inspect(*HOPPER, ".", timeout=20)
    assert (run.status, run.verdicts, len(run.report["errors"])) == (0, {SOUND.name: "runs"}, 2)


@pytest.mark.parametrize(
    ("typed", "arch"),
    [
        ("sm_90", 90),
        ("SM_90a", 90),
        ("90", 90),
        ("9.0", 90),
        ("12.0", 120),
        ("compute_100", 100),
        ("h100", 90),
        ("NVIDIA H100 80GB HBM3", 90),
        ("rtx 4090", 89),
        ("RTX4070Ti", 89),
        ("GeForce GTX 1050 Ti", 61),
        ("5090", 120),
        ("A100-SXM4-40GB", 80),
        ("A10", 86),
        ("L40S", 89),
        ("Tesla T4", 75),
        ("RTX 6000 Ada", 89),
        ("titan v", 70),
    ],
)
def test_gpus_as_people_type_them(inspect, typed, arch):
    assert inspect("--gpu", typed, SOUND).files[SOUND.name]["verdicts"][0]["arch"] == f"sm_{arch}"


@pytest.mark.parametrize(
    ("option", "typed", "cuda"),
    [
        ("--cuda", "12.8", "12.8"),
        ("--cuda", "12", "12.0"),
        ("--cuda", "12.4.1", "12.4"),
        ("--driver", "570.86", "12.8"),
        ("--driver", "580.65.06", "13.0"),
        ("--cuda", "535", "12.2"),
    ],
)
def test_versions_as_people_type_them(inspect, option, typed, cuda):
    assert inspect("--gpu=90", option, typed, SOUND).report["cuda"] == cuda


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--gpu", "H10"], "H100"),
        (["--gpu", "sm_91"], "sm_90"),
        (["--gpu", "rtx 4099"], "RTX 4090"),
        (["--gpu", "9"], "are sm_90"),
        (["--gpu", "A100 H100"], "more than one GPU"),
        (["--gpu", "T4/sm_90"], "more than one GPU"),
        (["--gpu="], "unknown GPU"),
        (["--cuda", "twelve"], "such as 12.8"),
        (["--cuda=12.8", "--driver=570"], "one --cuda or --driver"),
        (["--strict"], "needs --gpu"),
    ],
)
def test_wrong_usage(inspect, arguments, message):
    run = inspect(*arguments, SOUND, SIM_GPUS="")
    assert (run.status, message in run.stderr) == (2, True), run.stderr


def test_verdicts_name_the_gpus_as_they_were_typed(machine):
    gpus = "--gpu", "H100, H200,sm_90,8.0", "--gpu", "rtx 4090"
    rows = re.findall(r"(?m)^  on (.*?)  +(\w+)", machine.gpushim("inspect", *gpus, SOUND).stdout)
    assert rows == [
        ("sm_90 (H100, H200)", "runs"),
        ("sm_80", "fails"),
        ("sm_89 (rtx 4090)", "fails"),
    ]
    folder = machine.gpushim("inspect", "--gpu", "H100", "--cuda", "13.0", SOUND.parent).stdout
    assert folder.startswith("On sm_90 (H100), with")


@pytest.mark.any_driver
def test_default_is_this_machine(machine):
    good, bad = (
        machine.build("wrong_arch.cu", targets=f"sm_{{{name}}}", name=name)
        for name in ("own", "other")
    )
    runs = [machine.gpushim("inspect", program) for program in (good, bad)]
    print(runs[1].stdout)
    assert [run.status for run in runs] == [0, 1]
    assert f"on sm_{machine.arch}" in runs[1].stdout


def test_generations_without_a_gpu(machine):
    run = machine.gpushim("inspect", IMAGES / "t130_sm80_sm100_ptx100.fatbin", SIM_GPUS="")
    assert run.status == 0
    assert (
        run.stdout.replace(f"{IMAGES}/", "")
        == (ROOT / "tests/golden/inspect_generations.txt").read_text()
    )


def test_generations_blame_an_old_driver(machine):
    run = machine.gpushim("inspect", "--cuda=12.4", IMAGES / "t130_ptx90.fatbin", SIM_GPUS="")
    assert re.search(r"sm_90 +fails, since the driver is too old\n", run.stdout)
    assert re.search(r"sm_75 +fails\n", run.stdout)


def test_rebuild_is_with_a_toolkit_that_the_driver_takes(machine):
    run = machine.gpushim("inspect", "--gpu=90", "--cuda=12.4", IMAGES / "t130_sm75.cubin")
    assert "with CUDA 12.4 or older to machine code for sm_90" in run.stdout


def test_strict_says_when_it_had_nothing_to_check(inspect):
    assert "nothing to check" in inspect("--strict", *HOPPER, "/bin/sh").stderr
    assert inspect("--strict", *HOPPER, SOUND).stderr == ""


def test_project_is_known_by_its_file_and_not_by_a_folder(machine):
    (machine.folder / "flash_attn_bench").mkdir()
    for name, setting in (("mine.so", "-gencode"), ("flash_attn_2_cuda.so", "FLASH_ATTN_CUDA")):
        path = shutil.copy(IMAGES / "t124_sm80.fatbin", machine.folder / "flash_attn_bench" / name)
        assert setting in machine.gpushim("inspect", *HOPPER, path).stdout
