"""gpushim doctor and gpushim explain."""

import json
import re

import pytest
from cases.case import GTX_1050_TI
from harness import toolkits
from harness.places import ROOT
from harness.staged import Staged

pytestmark = pytest.mark.native


def doctor(machine, *options, staged=Staged(), **variables):  # noqa: B008
    run = machine.gpushim(
        "doctor", "--json", *options, STAGED_ROOT=staged.write(machine.folder / "root"), **variables
    )
    return run.status, json.loads(run.stdout)


@pytest.mark.any_driver
def test_healthy_machine(machine):
    run = machine.gpushim("doctor")
    print(run.stdout)
    assert (run.status, run.stdout.endswith("No problem was found.\n")) == (0, True)
    assert re.search(rf"CUDA 0, nvidia-smi \d: .* sm_{machine.arch}.*a kernel runs", run.stdout)


@pytest.mark.any_driver
def test_problem_is_the_shims_finding(machine):
    run = machine.gpushim("doctor", CUDA_VISIBLE_DEVICES='"0"')
    print(run.stdout)
    (finding,) = machine.run(machine.build("unexplained.c"), CUDA_VISIBLE_DEVICES='"0"').findings
    assert (run.status, finding["text"].splitlines()[0] in run.stdout) == (1, True)


def test_gpu_that_cuda_does_not_see(machine):
    status, report = doctor(
        machine,
        staged=Staged(gpus=2, nodes=("nvidiactl", "nvidia0", "nvidia1", "nvidia-uvm")),
        CUDA_CACHE_DISABLE=1,
    )
    assert (status, report["hidden_gpus"]) == (0, ["0000:02:00.0"])
    assert "CUDA_CACHE_DISABLE=1" in report["variables"]


@pytest.mark.thorough
def test_toolkits_are_held_against_the_driver(machine):
    path = ":".join(str(toolkits.toolkit(version) / "bin") for version in ("13.2", "12.4"))
    _, report = doctor(machine, PATH=path, SIM_GPUS=GTX_1050_TI)
    assert [(each["version"][:4], each["ptx_loads"]) for each in report["toolkits"][:2]] == [
        ("13.2", False),
        ("12.4", True),
    ]


@pytest.mark.thorough
def test_wrapper_script_is_not_a_second_toolkit(machine):
    home = toolkits.toolkit("12.4")
    wrapper = machine.folder / "nvcc"
    wrapper.write_text(f'#!/bin/sh\nexec {home}/bin/nvcc "$@"\n')
    wrapper.chmod(0o755)
    _, report = doctor(machine, PATH=machine.folder, CUDA_HOME=home)
    (found,) = (each for each in report["toolkits"] if each["version"].startswith("12.4"))
    assert (found["path"], found["on_path"]) == (str(home), True)


@pytest.mark.parametrize(
    ("variables", "diagnosis"),
    [
        ({"SIM_HANG": 600}, "device-unavailable"),
        ({"SIM_FAULT": 214}, "hardware-fault"),
        ({"SIM_INIT": 803}, "driver-mismatch"),
        ({"SIM_OTHERS": 81000}, "out-of-memory"),
        ({"CUDA_DISABLE_PTX_JIT": 1}, "jit-setting"),
    ],
)
def test_problems(machine, variables, diagnosis):
    status, report = doctor(machine, "--timeout=2", **variables)
    assert (status, [finding["diagnosis"] for finding in report["findings"]]) == (1, [diagnosis])
    assert report["driver"]["cuda"] == "13.0"


def test_machine_without_a_driver(machine):
    status, report = doctor(machine, LD_LIBRARY_PATH=None)
    if report["libcuda"]["path"]:
        pytest.skip("this machine has a driver of its own")
    assert (status, report["findings"][0]["diagnosis"], report["machine"]["module"]) == (
        1,
        "no-driver",
        "580.65.06",
    )


def test_every_diagnosis_is_explained(machine):
    page = (ROOT / "man/gpushim-diagnoses.7").read_text().replace("\\-", "-")
    ids = re.findall(r"(?m)^\.SS (\S+)$", page)
    assert ids
    for each in ids:
        assert machine.gpushim("explain", each).stdout.startswith(f"{each}: ")


@pytest.mark.parametrize(
    "name", ["209", "cudaErrorNoKernelImageForDevice", "cuda_error_no_binary_for_gpu"]
)
def test_code_is_explained(machine, name):
    run = machine.gpushim("explain", name, sanitized=True)
    assert re.findall(r"(?m)^([a-z-]+): ", run.stdout) == [
        "wrong-arch",
        "jit-setting",
        "stale-error",
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["explain", "wrongarch"], "did you mean wrong-arch?"),
        (["explain", "12345"], "not a CUDA error"),
        (["explain", "CUBLAS_STATUS_NOT_INITIALIZED"], "a library's own code"),
        (["./app"], "gpushim run -- PROGRAM"),
        (["docter"], "did you mean doctor?"),
        (["doctor", "--timeout=x"], "whole seconds"),
        ([], "Usage:"),
    ],
)
def test_wrong_usage(machine, arguments, message):
    run = machine.gpushim(*arguments, sanitized=True)
    assert (run.status, run.stdout, message in run.stderr) == (2, "", True)


def test_answer_is_not_explained_as_a_failure(machine):
    text = machine.gpushim("explain", "600").stdout
    assert "as a normal result, which is never reported" in text
    assert "bad-event:" in text


def test_its_document_is_not_taken_for_a_log(machine):
    (machine.folder / "doctor.json").write_text(machine.gpushim("doctor", "--json").stdout)
    run = machine.gpushim("report", "doctor.json")
    assert (run.status, run.stdout, "is not a JSON log" in run.stderr) == (2, "", True)
