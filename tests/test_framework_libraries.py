"""Errors and mixes of the CUDA libraries beneath PyTorch and JAX, on a real GPU."""

import ctypes.util
import json
import os
import shutil
import sys
import sysconfig
from pathlib import Path

import pytest
from harness import environments
from harness.frameworks import SETTINGS, line_marked, script
from harness.mixes import after_fix, release

pytestmark = pytest.mark.real_gpu


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("long_lstm", "more than cuDNN's limit (65535)"),
        ("empty_fft", "batch is 0"),
        ("large_batch_norm", "limit for batch normalization (65535)"),
    ],
)
def test_mistake_is_named_with_its_line(machine, name, words):
    command = script("torch_library_errors")
    run = machine.run(*command, name, **SETTINGS)
    print(run.stderr)
    (finding,) = run.findings
    assert (run.status, finding["diagnosis"]) == (1, "library-error")
    assert words in finding["summary"]
    assert line_marked(command[-1], name) in finding["text"]


@pytest.mark.parametrize("name", ["long_lstm", "empty_fft", "large_batch_norm"])
def test_advice_fixes_it(machine, name):
    run = machine.run(*script("torch_library_errors"), name, "--fixed", **SETTINGS)
    assert (run.status, run.findings) == (0, []), run.stderr


@pytest.mark.parametrize("ranks", [2, 1])
def test_each_rank_needs_a_gpu(machine, ranks):
    path = script("torch_library_errors")[-1]
    options = ["--standalone", "--local-addr=127.0.0.1", f"--nproc-per-node={ranks}"]
    command = [sys.executable, "-m", "torch.distributed.run", *options, path, "ranks_share_gpu"]
    run = machine.gpushim("run", "--", *command, **SETTINGS)
    print(run.stderr[run.stderr.find("gpushim:") :])
    assert run.status == run.stderr.count("error[") == ranks - 1
    assert run.stderr.count("two ranks use one GPU") == ranks - 1


@pytest.mark.parametrize(
    ("name", "library", "way"),
    [
        ("jax_training", "libnvJitLink.so.13", "LIBRARIES_FIRST"),
        ("torch_convolution", "libnccl.so.2", "ALSO_PRELOAD"),
    ],
)
def test_too_old_library_is_named_and_the_fix_brings_the_gpu_back(machine, name, library, way):
    old = release(machine, f"old/{library}", "-DOLD")
    mixed = SETTINGS | {way: old if way == "ALSO_PRELOAD" else old.parent}
    run = machine.run(*script(name), **mixed)
    print(run.stderr)
    (finding,) = run.findings
    assert (finding["diagnosis"], finding["chosen"]["path"]) == ("library-mismatch", str(old))
    fixed = after_fix(machine, finding, script(name), **mixed)
    assert (fixed.status, fixed.findings) == (0, []), fixed.stderr


def test_cublas_of_another_release_is_named_and_the_fix_works(machine):
    command = *script("torch_library_errors"), "matrix_product"
    other = os.environ.get("CUBLAS_13_0")
    if not other:
        pytest.skip("it is 53 MB: set CUBLAS_13_0 to a libcublas.so.13 of cuBLAS 13.0.0")
    lone = machine.folder / "libcublas.so.13"
    shutil.copy(other, lone)
    (own_part,) = Path(sysconfig.get_path("platlib")).glob("nvidia/*/lib/libcublasLt.so.13")
    mixed = SETTINGS | {"ALSO_PRELOAD": lone, "LIBRARIES_FIRST": own_part.parent}
    run = machine.run(*command, **mixed)
    print(run.stderr)
    (finding,) = run.findings
    assert (run.status, finding["diagnosis"]) == (1, "library-mismatch")
    assert finding["chosen"]["path"] == str(lone)
    fixed = after_fix(machine, finding, command, **mixed)
    assert (fixed.status, fixed.findings) == (0, []), fixed.stderr


def test_doctor_finds_the_frameworks_sound(machine):
    script("torch_library_errors")
    run = machine.gpushim("doctor", "--json", "--python", sys.executable)
    print(machine.gpushim("doctor", "--python", sys.executable).stdout)
    report = json.loads(run.stdout)
    assert (run.status, report["packages"][0]["name"]) == (0, "PyTorch")
    assert any(each["name"].startswith("libcublas.so") for each in report["libraries"])


def doctors_findings(machine, **variables):
    print(machine.gpushim("doctor", "--python", sys.executable, **variables).stdout)
    return json.loads(
        machine.gpushim("doctor", "--json", "--python", sys.executable, **variables).stdout
    )


@pytest.mark.parametrize("name", ["libcublasLt.so.13", "libnvJitLink.so.13"])
def test_doctor_names_the_copy_that_each_framework_loads(machine, name):
    """The stand-in needs no contents: the loader's own log shows which file it takes first."""
    script("jax_training"), script("torch_convolution")
    old = release(machine, f"old/{name}", "-DOLD")
    report = doctors_findings(machine, LIBRARIES_FIRST=old.parent)
    for framework, code in {"PyTorch": "import torch", "JAX": "import jax; jax.devices()"}.items():
        log = machine.run(
            sys.executable,
            "-c",
            code,
            preload=False,
            LIBRARIES_FIRST=old.parent,
            LD_DEBUG="libs",
            **SETTINGS,
        ).stderr
        (foreseen,) = [
            each["path"]
            for each in report["libraries"]
            if each["name"] == name and framework in each["frameworks"]
        ]
        print(framework, foreseen, [line for line in log.splitlines() if name in line][:8])
        assert (foreseen == str(old)) == (f"trying file={old}" in log), framework
    assert "library-mismatch" in [each["diagnosis"] for each in report["findings"]]


def test_cudnn_that_jax_refuses_is_named_and_the_fix_works(machine):
    command = script("jax_training")
    (machine.folder / "old").mkdir()
    old = machine.compile(
        "cudnn_version.c", "-Wl,-soname,libcudnn_graph.so.9", name="old/libcudnn_graph.so.9"
    )
    mixed = SETTINGS | {"LIBRARIES_FIRST": old.parent}
    convolves = "import jax; x = jax.numpy.ones((1, 8, 9, 9)); jax.lax.conv(x, x, (1, 1), 'SAME')"
    run = machine.run(sys.executable, "-c", convolves, **mixed)
    print(run.status, run.stderr)
    (finding,) = [each for each in run.findings if each["summary"].startswith("JAX needs cuDNN 9.")]
    assert run.status != 0
    assert finding["summary"].endswith("and gets 9.1.0")
    assert finding["chosen"]["path"] == str(old)
    fixed = after_fix(machine, finding, command, **mixed)
    assert (fixed.status, fixed.findings) == (0, []), fixed.stderr


@pytest.mark.parametrize(
    ("name", "framework", "library", "wheel"),
    [
        ("torch_convolution", "PyTorch", "libcusparseLt.so.0", "nvidia-cusparselt-cu13"),
        ("jax_training", "JAX", "libcufft.so.12", "nvidia-cufft"),
    ],
)
def test_lost_library_is_named_with_its_wheel(machine, name, framework, library, wheel):
    _, *arguments = script(name)
    if ctypes.util.find_library(library.partition(".")[0].removeprefix("lib")):
        pytest.skip(f"the system has another {library}")
    packages = ["nvidia", "torch", "jax_plugins", "jax_cuda13_plugin"]
    venv = environments.linked_copy(machine.folder / "venv", packages)
    (lost,) = venv.site.glob(f"nvidia/*/lib/{library}")
    kept = lost.rename(machine.folder / "kept")
    run = machine.run(venv.python, *arguments, **SETTINGS)
    print(run.stderr)
    (finding,) = run.findings
    assert finding["summary"] == f"{framework} cannot find {library}"
    assert f"--force-reinstall --no-deps {wheel}==" in finding["text"].replace("'", "")
    kept.rename(lost)
    fixed = machine.run(venv.python, *arguments, **SETTINGS)
    assert (fixed.status, fixed.findings) == (0, []), fixed.stderr
