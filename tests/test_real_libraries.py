"""NVIDIA's own libraries, on a machine with no GPU."""

import re
import subprocess

import pytest
from harness import toolkits
from harness.places import SHIM

pytestmark = pytest.mark.thorough


def exports(library):
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
    return {name.partition("@")[0] for name in re.findall(r" T (\S+)", symbols)}


def declared_in_headers():
    headers = toolkits.include_folder("13.0").glob("cuda*.h")
    return set(re.findall(r"\bcu\w+", "".join(path.read_text() for path in headers)))


@pytest.mark.native
@pytest.mark.parametrize("version", ["12.9", "13.2"])
def test_every_public_driver_function_is_wrapped_with_its_own_signature(machine, version):
    folder = toolkits.real_driver(version)
    names = sorted(name for name in exports(folder / "libcuda.so.1") if name.startswith("cu"))
    run = machine.run(machine.compile("sweep.c"), *names, LIBRARIES_FIRST=folder)
    assert run.status == 0, run.stdout[-300:]
    assert int(run.stdout.split()[-1]) > 50000
    unwrapped = set(re.findall(r"unwrapped (\w+)", run.stdout))
    assert unwrapped & declared_in_headers() == set()


@pytest.mark.parametrize("version", ["11.8", "12.4", "13.0"])
def test_every_runtime_function_that_can_fail_is_wrapped(version):
    library = toolkits.runtime_library(version, toolkits.soname(int(version[:2])))
    public = {name for name in exports(library) if name.startswith("cuda")}
    assert public - exports(SHIM) == {
        "cudaCreateChannelDesc",
        "cudaGetErrorName",
        "cudaGetErrorString",
        "cudaGetExportTable",
    }
