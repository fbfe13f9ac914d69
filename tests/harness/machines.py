"""Runs programs on the simulated driver or on the real one."""

import contextlib
import ctypes
import json
import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import psutil
import pytest
from frameworks.alone import take_gpu

from . import places, programs
from .places import BUILD, CC, COMMAND, EMULATOR, GPU_LOCK, SHIM, SIMULATED


@dataclass
class Run:
    status: int
    stdout: str
    stderr: str
    lines: list  # of the JSON log

    @property
    def findings(self):
        return [line for line in self.lines if line["type"] == "finding" and not line.get("held")]

    @property
    def held(self):
        return [line for line in self.lines if line["type"] == "finding" and line.get("held")]

    @property
    def diagnoses(self):
        return [finding["diagnosis"] for finding in self.findings]


def real_gpu():
    """Device 0's arch, the driver's CUDA version and the number of GPUs."""
    driver = ctypes.CDLL("libcuda.so.1")
    major, minor, version, count = (ctypes.c_int() for _ in range(4))
    if code := driver.cuInit(0):
        raise OSError(f"cuInit returned {code}")
    driver.cuDeviceGetAttribute(ctypes.byref(major), 75, 0)
    driver.cuDeviceGetAttribute(ctypes.byref(minor), 76, 0)
    driver.cuDriverGetVersion(ctypes.byref(version))
    driver.cuDeviceGetCount(ctypes.byref(count))
    return major.value * 10 + minor.value, version.value, count.value


def is_slow_start(line):
    """Tests share a real GPU, so making a context can take long enough to be held as a hang."""
    return bool(line.get("held")) and "it is creating the context" in line.get("text", "")


def emulator(environment):
    """Takes the loader's variables out of `environment`, since they are meant for the guest."""
    if not EMULATOR:
        return []
    names = [name for name in environment if name.startswith("LD_")]
    return [
        *EMULATOR,
        *(word for name in names for word in ("-E", f"{name}={environment.pop(name)}")),
    ]


@contextlib.contextmanager
def started(command, **options):
    """Kills what is left of the job afterwards: an orphaned rank could spin on the GPU for ever."""
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                # Not by process group, since torchrun gives each rank its own.
                descendants = psutil.Process(process.pid).children(recursive=True)
                process.kill()
                for descendant in descendants:
                    with contextlib.suppress(psutil.NoSuchProcess):
                        descendant.kill()


@dataclass
class Machine:
    folder: object  # the test's own
    simulated: bool = True
    arch: int = 90
    cuda: int = 13000
    gpu_count: int = 1
    only_build: bool = False
    needs_whole_gpu: bool = False
    holds_own_lock: bool = False

    def targets(self, text):
        """`{own}` is this GPU's arch, and `{other}` one whose machine code it cannot run."""
        return text.format(own=self.arch, other=90 if self.arch // 10 == 8 else 80)

    def build(
        self,
        source,
        runtime=programs.STATIC_13,
        targets="sm_{own}",
        *,
        name=None,
        link_targets="",
        parts=(),
        flags=(),
        real_runtime=False,
    ):
        own = programs.objects(
            source, runtime.toolkit, self.targets(targets), self.targets(link_targets)
        )
        output = self.folder / (name or source.split(".")[0])
        output.parent.mkdir(parents=True, exist_ok=True)
        return programs.link(
            output, [*own, *parts], runtime, self.simulated and not real_runtime, flags
        )

    def compile(self, source, *flags, name=None, compiler=CC):
        """A C file that needs no nvcc. A name that starts with "lib" makes it a shared library."""
        output = self.folder / (name or source.split(".")[0])
        shared = ["-shared", "-fPIC"] if output.name.startswith("lib") else []
        return programs.compile_c(compiler, output, source, [*shared, *flags])

    def environment(self, changes, preload):
        """SHIM, ALSO_PRELOAD, KERNEL_MODULE and LIBRARIES_FIRST are the harness's own."""
        environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(
                ("GPUSHIM_", "SIM_", "LD_PRELOAD", "KUBERNETES_", "PYTEST_CURRENT", "GITHUB_")
            )
            and not (self.simulated and name.startswith("CUDA_"))
        }
        preloads = [changes.get("SHIM", SHIM) if preload else None, changes.get("ALSO_PRELOAD")]
        if any(name.startswith("STAGED_") for name in changes):
            preloads.append(SIMULATED / "libstaged.so")
        if self.simulated and changes.get("KERNEL_MODULE"):
            preloads.append(SIMULATED / "libmodule.so")
        if any(preloads):
            environment["LD_PRELOAD"] = " ".join(str(path) for path in preloads if path)
        if preload:
            environment["GPUSHIM_JSON"] = str(self.folder / "log.jsonl")
        if self.simulated:
            environment["LD_LIBRARY_PATH"] = str(SIMULATED)
        for name, value in changes.items():
            if name in ("SHIM", "ALSO_PRELOAD", "KERNEL_MODULE"):
                continue
            if name == "LIBRARIES_FIRST":
                rest = environment.get("LD_LIBRARY_PATH")
                environment["LD_LIBRARY_PATH"] = f"{value}:{rest}" if rest else str(value)
            elif value is None:
                environment.pop(name, None)
            else:
                environment[name] = str(value)
        return environment

    @contextlib.contextmanager
    def gpu_lock(self):
        if self.simulated or not self.needs_whole_gpu or self.holds_own_lock:
            yield
            return
        with open(GPU_LOCK, "a") as lock:
            take_gpu(lock)
            yield

    def run(
        self, *command, preload=True, timeout=120, stderr=subprocess.PIPE, stdin="", **variables
    ):
        if self.only_build:
            pytest.skip("only building")
        log = self.folder / "log.jsonl"
        log.unlink(missing_ok=True)
        environment = self.environment(variables, preload)
        with (
            self.gpu_lock(),
            started(
                [*emulator(environment), *command],
                env=environment,
                cwd=self.folder,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=stderr,
                text=True,
                errors="replace",
            ) as process,
        ):
            output = process.communicate(stdin, timeout)
        lines = [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []
        lines = [line for line in lines if self.simulated or not is_slow_start(line)]
        return Run(process.returncode, *output, lines)

    def in_background(self, *command, stderr=None, **variables):
        """Preloaded, until the block ends and it is killed."""
        if self.only_build:
            pytest.skip("only building")
        environment = self.environment(variables, preload=True)
        return started(
            [*emulator(environment), *command], env=environment, cwd=self.folder, stderr=stderr
        )

    def await_line(self, **fields):
        """Until the log has a line with these."""
        log = self.folder / "log.jsonl"
        for _ in range(1200):
            lines = log.read_text().split("\n")[:-1] if log.exists() else []
            if any(fields.items() <= json.loads(line).items() for line in lines):
                return
            time.sleep(0.05)
        pytest.fail(f"no line has {fields}")

    def gpushim(self, *arguments, sanitized=False, **more):
        """The command, which does its own preloading."""
        command = (
            BUILD / "sanitized/gpushim"
            if sanitized and self.simulated and not EMULATOR and not places.QUICK
            else COMMAND
        )
        return self.run(
            command,
            *map(str, arguments),
            preload=False,
            **{"ASAN_OPTIONS": "detect_leaks=0"} | more,
        )

    def side_by_side(self, **jobs):
        """For runs that mostly wait. Each job is given a machine with a directory of its own."""
        if self.only_build:
            pytest.skip("only building")
        for name in jobs:
            (self.folder / name).mkdir(exist_ok=True)
        with ThreadPoolExecutor(len(jobs)) as pool:
            results = pool.map(
                lambda name: jobs[name](replace(self, folder=self.folder / name)), jobs
            )
            return dict(zip(jobs, results, strict=True))

    def run_unharmed(self, *command, **variables):
        """Runs it preloaded, and checks that the program itself saw no difference."""
        bare = self.run(*command, preload=False, **variables)
        watched = self.run(*command, **variables)
        seen, expected = (watched.status, watched.stdout), (bare.status, bare.stdout)
        assert seen == expected, f"{seen}, but bare {expected}\n{watched.stderr}"
        return watched

    def run_silent(self, *command, **variables):
        watched = self.run_unharmed(*command, **variables)
        assert (watched.status, watched.findings) == (0, []), watched.stdout + watched.stderr
        assert "gpushim" not in watched.stderr
        return watched
