"""The build on a machine that lacks things."""

import os
import subprocess

import pytest
from harness.places import ROOT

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
