"""Builds a program from kernels/ or tests/programs/."""

import fcntl
import hashlib
import shutil
import subprocess
from dataclasses import dataclass

from . import places
from .places import CXX, ROOT, SIMULATED
from .toolkits import compiled, include_folder, runtime_library, soname


@dataclass(frozen=True)
class Runtime:
    version: str
    static: bool

    def __str__(self):
        return f"{self.version}-{'static' if self.static else 'shared'}"

    @property
    def major(self):
        return int(self.version.split(".")[0])

    @property
    def toolkit(self):
        """No compiler of CUDA 11 is on conda-forge, but 12.0's objects link against its runtime."""
        return "12.0" if self.major == 11 else self.version


STATIC_13, SHARED_13 = Runtime("13.0", True), Runtime("13.0", False)
STATIC_12, SHARED_12 = Runtime("12.4", True), Runtime("12.4", False)
STATIC_11, SHARED_11 = Runtime("11.8", True), Runtime("11.8", False)


def gencode(targets):
    """Flags for "sm_80 compute_90": machine code for the first, PTX for the second."""
    flags = []
    for target in targets.split():
        if target.startswith("-"):
            flags.append(target)
        else:
            flags += ["-gencode", f"arch=compute_{target.split('_')[1]},code={target}"]
    return flags


def source_path(name):
    folders = ("kernels", "tests/programs", "tests/loader", "tests/rules", "tests/simulated")
    return next(ROOT / folder / name for folder in folders if (ROOT / folder / name).exists())


def built(output, command):
    """Many tests run one program, so it is built once in a run of the suite, and then copied. A
    command that names the test's own directory cannot be shared."""
    words = [str(word) for word in command]
    shared = places.shared_directory
    if any(str(shared) in word for word in words):
        subprocess.run([*words, "-o", output], check=True)
        return output
    path = shared / ("program-" + hashlib.sha256(repr(words).encode()).hexdigest()[:16])
    with open(path.with_suffix(".lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.exists():
            subprocess.run([*words, "-o", path], check=True)
    output.unlink(missing_ok=True)
    shutil.copy(path, output)
    return output


def compile_c(compiler, output, source, flags):
    includes = [f"-I{ROOT}/kernels", f"-I{ROOT}/tests/programs", "-isystem", include_folder("13.0")]
    output.parent.mkdir(exist_ok=True)
    language = ["-xc++"] if source.endswith(".cu") else []
    command = [compiler, "-g", "-D_GNU_SOURCE", *includes, *language, source_path(source)]
    return built(output, [*command, *flags, "-ldl", "-lpthread"])


def objects(source, toolkit, targets, link_targets=None):
    inputs = [source_path(source)]
    if source.endswith(".c"):
        return [compiled(toolkit, inputs, ["-c"])]
    own = compiled(toolkit, inputs, ["-c", *gencode(targets)])
    if "-rdc=true" not in targets:
        return [own]
    return [own, compiled(toolkit, [own], ["-dlink", *gencode(link_targets or targets)])]


def runtime_flags(runtime, simulated):
    name = "libcudart_static.a" if runtime.static else soname(runtime.major)
    if simulated:
        library = SIMULATED / f"runtime-{runtime.major}" / name
    else:
        library = runtime_library(runtime.version, name)
    return [library, f"-Wl,-rpath,{library.parent}"]


def link(output, parts, runtime, simulated, flags=()):
    """The simulated libraries serve to link against, whichever are then found."""
    libraries = [
        *runtime_flags(runtime, simulated),
        SIMULATED / "libcuda.so.1",
        SIMULATED / "libcupti.so.13",
        "-ldl",
        "-lrt",
        "-lpthread",
    ]
    return built(output, [CXX, *flags, *parts, "-Wl,--as-needed", *libraries])
