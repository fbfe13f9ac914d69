"""Libraries from different installations: as a load fails, and as `gpushim doctor` foresees it."""

import json
import subprocess

import pytest
from cases.case import TITAN_V
from harness.mixes import after_fix, doctor, record, release
from harness.places import IMAGES

JITLINK, SPARSE = "libnvJitLink.so.12", "libcusparse.so.12"


@pytest.fixture
def site(machine):
    """cuSPARSE and nvJitLink as wheels install them, and an older nvJitLink in a toolkit."""
    site = machine.folder / "my env [1]"
    right = release(machine, f"{site}/nvidia/nvjitlink/lib/{JITLINK}")
    search = "-Wl,--enable-new-dtags,-rpath,$ORIGIN/../../nvjitlink/lib"
    needy = release(machine, f"{site}/nvidia/cusparse/lib/{SPARSE}", "-DNEEDY", right, search)
    old = release(machine, f"toolkit/{JITLINK}.0.140", "-DOLD")
    old.with_name(JITLINK).symlink_to(old.name)
    record(site, "nvidia_nvjitlink_cu12-12.4.127", right)
    record(site, "nvidia_cusparse_cu12-12.3.1.170", needy)
    return site


def opening(machine, site):
    return machine.compile("opens_library.c"), site / "nvidia/cusparse/lib" / SPARSE


@pytest.mark.parametrize(
    "then", [[], ["--ask"], ["--then", "libm.so.6"]], ids=["exit", "dlerror", "dlopen"]
)
def test_failed_load_names_both_files(machine, site, then):
    run = machine.run_unharmed(
        *opening(machine, site), *then, LIBRARIES_FIRST=machine.folder / "toolkit"
    )
    print(run.stderr)
    (finding,) = run.findings
    assert (run.status, finding["diagnosis"]) == (0, "library-mismatch")
    assert [finding[key]["version"] for key in ("needy", "chosen", "right_copy")] == [
        *["12.3.1.170", "12.0.140", "12.4.127"]
    ]
    assert (finding["symbol"], finding["found_by"]) == ("added_later", "LD_LIBRARY_PATH")
    assert finding["stack"][0]["function"] == "main"


@pytest.mark.native
@pytest.mark.parametrize("folder", ["env", "it's mine"])
@pytest.mark.parametrize("way", ["LIBRARIES_FIRST", "ALSO_PRELOAD"])
def test_fix_can_be_pasted(machine, site, way, folder):
    site = site.rename(machine.folder / folder)
    old = machine.folder / "toolkit" / (JITLINK if way == "ALSO_PRELOAD" else "")
    command = opening(machine, site)
    (finding,) = machine.run(*command, **{way: old}).findings
    fixed = after_fix(machine, finding, command, **{way: old})
    assert (fixed.stdout, fixed.stderr) == ("opened\n", "")


def test_without_a_right_copy_the_wrong_one_must_still_go(machine, site):
    (site / "nvidia/nvjitlink/lib" / JITLINK).unlink()
    toolkit = machine.folder / "toolkit"
    (finding,) = machine.run(*opening(machine, site), LIBRARIES_FIRST=toolkit).findings
    assert finding["fixes"][0]["text"].startswith(f"take {toolkit} out of LD_LIBRARY_PATH, and")


def test_mix_that_works_and_other_failures_are_silent(machine, site):
    program, needy = opening(machine, site)
    release(machine, f"newer/{JITLINK}", "-O2")
    assert machine.run_silent(program, needy, LIBRARIES_FIRST="newer").stdout == "opened\n"
    unrelated = release(machine, "libplugin.so", "-DNEEDY")
    for path in (unrelated, "libcudnn.so.99"):
        assert "falling back" in machine.run_silent(program, path, "--ask").stdout


def test_two_wheels_that_own_one_file(machine):
    site, name = machine.folder / "env", "-DNAME=ncclCommRegister"
    nccl = release(machine, "env/nvidia/nccl/lib/libnccl.so.2", name, is_versioned=False)
    record(site, "nvidia_nccl_cu12-2.21.5", nccl)
    needy = release(
        machine,
        "env/torch/lib/libtorch_cuda.so",
        "-DNEEDY",
        name,
        nccl,
        f"-Wl,-rpath,{nccl.parent}",
    )
    release(machine, "env/nvidia/nccl/lib/libnccl.so.2", "-DOLD", is_versioned=False)
    record(site, "nvidia_nccl_cu11-2.14.3", nccl)
    (finding,) = machine.run_unharmed(machine.compile("opens_library.c"), needy).findings
    assert finding["chosen"]["package"] == "nvidia-nccl-cu11"
    assert "--no-deps nvidia-nccl-cu12==2.21.5" in finding["text"].replace("'", "")


@pytest.mark.native
def test_doctor_shows_each_copy_and_foresees_the_mix(machine, site):
    run = doctor(machine, site)
    assert (run.status, "nvidia-nvjitlink-cu12 12.4.127" in run.stdout) == (
        0,
        True,
    )
    run = doctor(machine, site, "--json", LIBRARIES_FIRST=machine.folder / "toolkit")
    report = json.loads(run.stdout)
    (finding,) = report["findings"]
    assert (run.status, finding["diagnosis"], finding["symbol"]) == (
        1,
        "library-mismatch",
        "added_later",
    )
    assert {each["name"]: each["version"] for each in report["libraries"]}[JITLINK] == "12.0.140"


@pytest.mark.native
@pytest.mark.parametrize("name", [JITLINK, f"{JITLINK}.0.140"])
def test_doctor_sees_a_preloaded_copy(machine, site, name):
    run = doctor(machine, site, ALSO_PRELOAD=machine.folder / "toolkit" / name)
    assert (run.status, "error[library-mismatch]" in run.stdout) == (1, True)


@pytest.mark.native
def test_doctor_finds_parts_of_another_cudnn(machine):
    site = machine.folder / "env"
    release(machine, "env/nvidia/cudnn/lib/libcudnn.so.9", "-Wl,--enable-new-dtags,-rpath,$ORIGIN")
    for folder, flags in {"env/nvidia/cudnn/lib": [], "same": [], "other": ["-DOLD"]}.items():
        release(machine, f"{folder}/libcudnn_ops.so.9", *flags)
    assert doctor(machine, site, LIBRARIES_FIRST="same").status == 0
    run = doctor(machine, site, LIBRARIES_FIRST="other")
    assert (run.status, "gets its libcudnn_ops.so.9 from another release" in run.stdout) == (
        1,
        True,
    )


@pytest.mark.native
@pytest.mark.parametrize(
    ("variables", "words", "diagnoses"),
    [
        ({}, "for CUDA 13: on sm_90 it runs", []),
        ({"SIM_GPUS": TITAN_V}, "on sm_70 it fails", ["wrong-arch"]),
        ({"SIM_CUDA": 12040}, "the driver is too old for it", ["driver-too-old"]),
    ],
)
def test_doctor_holds_pytorch_against_the_machine(machine, variables, words, diagnoses):
    site = machine.folder / "env"
    runtime = release(machine, "env/torch/lib/libcudart.so.13")
    code = release(
        machine, "env/torch/lib/libtorch_cuda.so", "-DNEEDY", runtime, "-Wl,-rpath,$ORIGIN"
    )
    section = f".nv_fatbin={IMAGES / 't130_sm90.fatbin'}"
    subprocess.run(["objcopy", "--add-section", section, code], check=True)
    (site / "torch/__init__.py").write_text("raise SystemExit('imported')")
    record(site, "torch-2.11.0+cu130", code)
    record(site, "jaxlib-0.4.1")
    run = doctor(machine, site, **variables)
    print(run.stdout)
    assert words in run.stdout
    assert "JAX 0.4.1, for the CPU only" in run.stdout
    found = json.loads(doctor(machine, site, "--json", **variables).stdout)["findings"]
    assert [each["diagnosis"] for each in found] == diagnoses


@pytest.mark.native
@pytest.mark.parametrize("python", ["/no/such/python", "/bin/false", "/tmp"])
def test_doctor_refuses_what_is_no_python(machine, python):
    run = machine.gpushim("doctor", "--python", python)
    assert (run.status, run.stdout, python in run.stderr) == (2, "", True)
