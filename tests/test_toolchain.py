"""toolchain-crash: a real ptxas dies in the middle of a long compile."""

import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import toolkits
from harness.places import COMMAND, ROOT

pytestmark = [pytest.mark.native, pytest.mark.thorough]


def descendants(pid):
    try:
        children = [
            child
            for task in Path(f"/proc/{pid}/task").iterdir()
            for child in (task / "children").read_text().split()
        ]
        return [
            (int(child), Path(f"/proc/{child}/comm").read_text().strip()) for child in children
        ] + [each for child in children for each in descendants(child)]
    except OSError:
        return []


def build_and_kill(machine, number, victim):
    branches = "".join(
        f"if (v[{i}] > x) x = __sinf(x) * v[{i + 1}]; else v[{i}] = x;\n" for i in range(1500)
    )
    (machine.folder / "long.cu").write_text(
        f"__global__ void f(float *v) {{ float x = *v;\n{branches} }}"
    )
    command = [
        COMMAND,
        "run",
        "--json",
        "log.jsonl",
        toolkits.toolkit("13.0") / "bin/nvcc",
        "-arch=sm_90",
        "-c",
        "long.cu",
    ]
    path = f"{os.environ['PATH']}:{toolkits.toolkit('12.4')}/bin"
    environment = machine.environment({"TMPDIR": machine.folder, "PATH": path}, preload=False)
    with subprocess.Popen(
        command, cwd=machine.folder, env=environment, stderr=subprocess.PIPE, text=True
    ) as run:
        while "ptxas" not in dict(
            map(reversed, found := descendants(run.pid))
        ) or "gpushim-watch" not in dict(map(reversed, found)):
            assert run.poll() is None, "ptxas ended before it could be killed"
            time.sleep(0.005)
        os.kill(dict(map(reversed, found))[victim], number)
        stderr = run.stderr.read()
    print(stderr)
    return run.returncode, stderr


def test_crash_is_reported_and_its_input_kept(machine):
    status, stderr = build_and_kill(machine, signal.SIGSEGV, "ptxas")
    assert status != 0
    assert "died due to signal 11" in stderr or "Segmentation fault" in stderr.split("gpushim")[0]
    assert "error[toolchain-crash]: ptxas died of signal 11" in stderr
    assert re.search(
        r"ptxas, version 13\.0\.\d+\n  target +sm_90\n  command +ptxas -arch=sm_90", stderr
    )
    assert f"CUDA_HOME={toolkits.toolkit('12.4')} && export PATH=$CUDA_HOME/bin:$PATH" in stderr
    (kept,) = machine.folder.glob("gpushim-*")
    subprocess.run([re.search(r"again +(\S+)", stderr)[1]], cwd="/", check=True)
    assert [path.read_bytes()[:4] for path in kept.glob("*.cubin")] == [b"\x7fELF"]


@pytest.mark.parametrize(
    ("victim", "says"),
    [
        ("ptxas", "by signal 9, likely because the host ran out of memory"),
        ("gpushim-watch", "externally by signal 9, such as by a timeout"),
    ],
)
def test_signal_9(machine, victim, says):
    _, stderr = build_and_kill(machine, signal.SIGKILL, victim)
    assert f"ptxas was killed {says}" in stderr
    assert list(machine.folder.glob("gpushim-crash-*/*.ptx"))


def test_crash_that_the_command_hides(machine):
    """The tool is a stand-in, which crashes on its own."""
    (machine.folder / "crash.c").write_text(
        "int main(int n, char **a) { return n > 2 ? *(volatile int *)0 : 0; }"
    )
    subprocess.run(["gcc", "crash.c", "-o", "nvdisasm"], cwd=machine.folder, check=True)
    script = "./nvdisasm -c crash.c >out 2>&1; echo $?; ./nvdisasm -c crash.c; true"
    run = machine.gpushim("run", "--json", "log.jsonl", "sh", "-c", script, TMPDIR=machine.folder)
    assert (run.status, run.stdout, run.diagnoses) == (0, "139\n", ["toolchain-crash"] * 2)
    assert (run.stderr.count("error["), "2 times" in run.stderr) == (1, True)
    again = subprocess.run([re.search(r"again +(\S+)", run.stderr)[1]], check=False)
    assert again.returncode == -signal.SIGSEGV
    assert machine.run("sh", "-c", script).lines == []
    gated = machine.gpushim("run", "--fail-on-finding", "sh", "-c", script, TMPDIR=machine.folder)
    assert (gated.status, "error[toolchain-crash]" in gated.stderr) == (1, True)


def test_tool_that_outlives_the_command_has_not_crashed(machine):
    ptxas = toolkits.toolkit("13.0") / "bin/ptxas"
    for microseconds in range(0, 6000, 100):
        script = f"{ptxas} --version >/dev/null 2>&1 & sleep 0.{microseconds:06}"
        assert machine.gpushim("run", "sh", "-c", script, TMPDIR=machine.folder).stderr == ""


def test_sound_build_and_compile_error_are_untouched(machine):
    nvcc = [toolkits.toolkit("13.0") / "bin/nvcc", "-arch=sm_90", "-fatbin"]
    source = ROOT / "kernels/wrong_arch.cu"
    machine.run(*nvcc, source, "-o", "bare", preload=False)
    run = machine.gpushim("run", *nvcc, source, "-o", "watched", TMPDIR=machine.folder)
    assert (run.status, run.stderr, list(machine.folder.glob("gpushim-*"))) == (0, "", [])
    assert (machine.folder / "bare").read_bytes() == (machine.folder / "watched").read_bytes()
    bad = ROOT / "tests/images/bad_opcode.ptx"
    bare, watched = machine.run(*nvcc, bad, preload=False), machine.gpushim("run", *nvcc, bad)
    assert (watched.status, watched.stderr) == (bare.status, bare.stderr) != (0, "")
