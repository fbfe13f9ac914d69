"""NVIDIA's compilers and libraries, fetched when something first needs them."""

import fcntl
import functools
import hashlib
import lzma
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from . import places
from .places import CC, CXX, DEPS, EMULATOR, KIT, ROOT, STRIP


@contextmanager
def alone(name):
    """Test workers run side by side."""
    (KIT / "locks").mkdir(parents=True, exist_ok=True)
    with open(KIT / "locks" / name, "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def fetch(bundle):
    if places.QUICK and bundle != "cuda-13.0":
        raise LookupError(f"--quick does not fetch {bundle}: mark this test as thorough")
    with alone("fetch"):
        subprocess.run([ROOT / "scripts/setup", "bundle", bundle], check=True)
    return DEPS / bundle


@functools.cache
def toolkit(version):
    nvcc = shutil.which("nvcc")
    if nvcc and f"release {version}," in subprocess.check_output([nvcc, "--version"], text=True):
        return Path(nvcc).resolve().parents[1]
    return fetch(f"cuda-{version}")


def include_folder(version):
    return next(toolkit(version).glob("targets/*/include"))


def kept(name, make):
    """The file `name` in the kit; `make(path)` writes it if it is not there."""
    path = KIT / name
    with alone(name.replace("/", "-")):
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            unfinished = path.with_name("unfinished-" + path.name)
            make(unfinished)
            unfinished.rename(path)
    return path


def soname(major):
    return "libcudart.so.11.0" if major == 11 else f"libcudart.so.{major}"


def runtime_library(version, name):
    def copy(path):
        if (version, name) == ("11.8", "libcudart_static.a"):
            if "CUDART_11_STATIC" not in os.environ:
                pytest.skip("no small package has static runtime 11: set CUDART_11_STATIC")
            shutil.copy(os.environ["CUDART_11_STATIC"], path)
            return
        home = fetch("runtime-11.8") if version == "11.8" else toolkit(version)
        found = [*home.glob(f"targets/*/lib/{name}"), *home.glob(f"nvidia/*/lib/{name}")]
        shutil.copy(found[0], path)

    return kept(f"runtime-{version}/{name}", copy)


def compiled(version, inputs, flags, suffix=".o"):
    """What this toolkit's nvcc makes of `inputs`."""
    folders = [ROOT / "kernels", ROOT / "tests/programs", ROOT / "tests/rules"]
    headers = sorted(header for folder in folders for header in folder.glob("*.h"))
    contents = [path.read_bytes() for path in [*inputs, *headers]]
    key = hashlib.sha256(repr((version, flags, contents)).encode()).hexdigest()[:16]

    def compile_it(path):
        if inputs[0].suffix == ".c":
            command = [CC, "-D_GNU_SOURCE", "-fPIC", "-isystem", include_folder(version)]
        else:
            command = [
                toolkit(version) / "bin/nvcc",
                "-Xcompiler=-fPIC",
                "-Wno-deprecated-gpu-targets",
            ]
            if EMULATOR:
                # Only headers are taken from there, and they serve every CPU.
                command += ["-ccbin", CXX, "-target-dir", include_folder(version).parent.name]
        includes = [f"-I{folder}" for folder in folders]
        subprocess.run([*command, "-g", *includes, *flags, *inputs, "-o", path], check=True)

    return kept(f"objects/{inputs[0].stem}-{key}{suffix}", compile_it)


def installed_libraries(names):
    """The linker's arguments for NVIDIA's own libraries, from wheels or the toolkit."""
    arguments = []
    for name in names:
        found = [
            *(
                path
                for site in sys.path
                for path in Path(site).glob(f"nvidia/*/lib/lib{name}.so.*")
            ),
            *toolkit("13.0").glob(f"lib*/lib{name}.so.*"),
        ]
        if not found:
            pytest.skip(f"lib{name} is not installed, and is too large to fetch")
        arguments += [found[0], f"-Wl,-rpath,{found[0].parent},--allow-shlib-undefined"]
    return arguments


def real_driver(version):
    """The directory of one of NVIDIA's own libcuda.so.1, which loads without a GPU."""
    return fetch(f"driver-{version}") / "cuda-compat"


def real_driver_in(folder, version):
    """The same library, by way of the kit. It is packed there, since it takes 90 MB."""

    def pack(path):
        path.write_bytes(lzma.compress((real_driver(version) / "libcuda.so.1").read_bytes()))

    packed = kept(f"driver-{version}.xz", pack)
    folder.mkdir()
    (folder / "libcuda.so.1").write_bytes(lzma.decompress(packed.read_bytes()))
    return folder


def stripped(program):
    subprocess.run([STRIP, program], check=True)
    return program
