"""The build with other compilers and headers, and on a machine that lacks things."""

import os
import subprocess

import pytest
from cases.case import EVERY_RUNTIME
from harness.places import ROOT
from harness.toolkits import fetch, include_folder

pytestmark = pytest.mark.native


def make(folder, *arguments):
    environment = {name: value for name, value in os.environ.items() if "MAKE" not in name}
    command = ["make", "-s", "-C", ROOT, f"BUILD={folder}", *arguments]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)


def test_missing_package_is_named_with_its_command(tmp_path):
    compiler = tmp_path / "cc"
    compiler.write_text('#!/bin/sh\ncase $1 in *libzstd.a) echo libzstd.a ;; *) gcc "$@" ;; esac\n')
    compiler.chmod(0o755)
    done = make(tmp_path, f"CC={compiler}")
    assert done.returncode != 0
    assert "sudo apt-get install libzstd-dev" in done.stderr


def test_missing_headers_are_named(tmp_path):
    done = make(tmp_path, f"CUDA_INCLUDE={tmp_path}")
    assert done.returncode != 0
    assert "Missing CUDA's headers" in done.stderr


def test_release_takes_the_newest_headers_over_the_installed_ones(tmp_path):
    done = make(
        tmp_path, "--eval=show: ; @echo $(RELEASE_MAKE)", f"CUDA_INCLUDE={tmp_path}", "show"
    )
    assert f"CUDA_INCLUDE={ROOT}/.deps/headers-13.5/" in done.stdout


@pytest.mark.parametrize(
    ("compiler", "cuda"), [("gcc", "12.0"), ("clang", "12.4"), ("clang", "13.2"), ("gcc", "13.5")]
)
@pytest.mark.thorough
def test_any_build_serves_every_runtime(machine, compiler, cuda):
    folder = machine.folder / "build"
    headers = (
        fetch("headers-13.5") / "nvidia/cu13/include" if cuda == "13.5" else include_folder(cuda)
    )
    done = make(folder, "-j2", "WERROR=1", f"CC={compiler}", f"CUDA_INCLUDE={headers}")
    assert done.returncode == 0, done.stderr
    for runtime in EVERY_RUNTIME:
        for source, targets in [("wrong_arch.cu", "sm_80"), ("wrong_context.cu", "sm_90")]:
            program = machine.build(source, runtime, targets)
            run = machine.run_unharmed(program, SHIM=folder / "libgpushim.so")
            assert run.diagnoses == [program.name.replace("_", "-")], runtime
