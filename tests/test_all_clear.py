"""gpushim run never reports success for a job that it could not watch."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest
from harness.places import COMMAND, IMAGES, SHIM, SIMULATED

pytestmark = pytest.mark.native
GATE = ("run", "--fail-on-finding", "--")


@pytest.fixture
def wrong_arch(machine):
    return machine.build("wrong_arch.cu", targets="sm_{other}")


def assert_caught_once(run):
    assert (run.status, run.stderr.count("error[wrong-arch]")) == (1, 1), run.stderr
    assert "watched" not in run.stderr and "skipped" not in run.stderr


def install(folder):
    folder.mkdir(exist_ok=True)
    for file in (COMMAND, SHIM):
        shutil.copy(file, folder)
    return folder / "gpushim"


def test_finding_of_another_user(machine, wrong_arch):
    if os.getuid():
        pytest.skip("only root can become another user")
    with tempfile.TemporaryDirectory() as public:
        os.chmod(public, 0o755)
        command = install(Path(public, "my tools"))
        for file in (wrong_arch, SIMULATED / "libcuda.so.1"):
            shutil.copy(file, public)
        as_nobody = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
        job = [*as_nobody, f"{public}/wrong_arch"]
        assert_caught_once(machine.run(command, *GATE, *job, preload=False, LD_LIBRARY_PATH=public))


@pytest.mark.parametrize("options", ["size=4k", "nr_inodes=2"])
def test_finding_when_tmpdir_is_full(machine, wrong_arch, options):
    if subprocess.run(["unshare", "-rm", "true"], check=False).returncode:
        pytest.skip("this machine allows no private mounts")
    (machine.folder / "small").mkdir()
    fill = f"mount -t tmpfs -o {options} none small && head -c 4096 /dev/zero >small/filler"
    job = ["sh", "-c", f"for i in 1 2 3 4 5 6; do {wrong_arch}; done"]
    script = ["sh", "-c", fill + ' && exec "$@"', "-", COMMAND, *GATE, *job]
    run = machine.run("unshare", "-rm", *script, preload=False, TMPDIR=machine.folder / "small")
    assert_caught_once(run)
    assert "6 times, in 6 processes" in run.stderr


@pytest.mark.parametrize("tools", ["tools", "my tools"])
def test_findings_before_and_after_the_job_empties_tmpdir(machine, wrong_arch, tools):
    temporary = machine.folder / "my tmp"
    temporary.mkdir()
    script = f'{wrong_arch}; rm -rf "$TMPDIR"/*; for i in $(seq 40); do {wrong_arch} & done; wait'
    command = install(machine.folder / tools)
    run = machine.run(command, *GATE, "sh", "-c", script, preload=False, TMPDIR=temporary)
    assert_caught_once(run)
    assert "41 times, in 41 processes" in run.stderr


def test_process_that_outlives_the_run_speaks_for_itself(machine, wrong_arch):
    command = install(machine.folder / "my: tools")
    late = f"until [ -e go ]; do sleep 0.05; done; {wrong_arch}; touch done"
    machine.run(command, "run", "sh", "-c", f"({late}) >/dev/null 2>late &", preload=False)
    (machine.folder / "go").touch()
    deadline = time.monotonic() + 60
    while not (machine.folder / "done").exists() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert (machine.folder / "late").read_text().startswith("gpushim: error[wrong-arch]")


@pytest.mark.parametrize(
    "namespaces", [["-n"], ["-rmn"], ["-rmnipf", "--mount-proc"]], ids=lambda words: words[0]
)
def test_finding_in_a_sandbox(machine, wrong_arch, namespaces):
    if subprocess.run(["unshare", *namespaces, "true"], check=False).returncode:
        pytest.skip("this machine does not allow these namespaces")
    (machine.folder / "tmp").mkdir()
    own_tmpdir = "mount -t tmpfs none $TMPDIR && " * ("m" in namespaces[0])
    job = ["unshare", *namespaces, "sh", "-c", f"{own_tmpdir}{wrong_arch} 2>/dev/null"]
    assert_caught_once(machine.gpushim(*GATE, *job, TMPDIR=machine.folder / "tmp"))


def test_finding_of_a_process_that_is_out_of_descriptors(machine):
    job = [machine.build("awkward.c"), "out_of_descriptors"]
    run = machine.gpushim("run", "--json=log.jsonl", "--fail-on-finding", "--", *job)
    assert (run.status, run.stdout, run.diagnoses) == (1, "done\n", ["bad-size"])
    assert "1 cause of CUDA failure" in run.stderr


@pytest.mark.parametrize(("status", "lead"), [(0, "not all of the job"), (1, "the command failed")])
def test_says_when_it_lost_sight(machine, status, lead):
    (machine.folder / "ends.c").write_text(f"int main(void) {{ return {status}; }}")
    subprocess.run(["gcc", "-static", "ends.c", "-o", "static"], cwd=machine.folder, check=True)
    from_thread = f"""if True:
        import subprocess, sys, threading
        job = lambda: subprocess.run(["/bin/sleep", "2"], env={{}})
        (thread := threading.Thread(target=job)).start(); thread.join(); sys.exit({status})
    """
    for command, reason in [
        (["./static"], "statically linked"),
        (["env", "-i", "/bin/sh", "-c", f"exit {status}"], "LD_PRELOAD was"),
        ([sys.executable, "-c", from_thread], "sleep ran without gpushim"),
    ]:
        run = machine.gpushim("run", "--", *command)
        (line,) = run.stderr.splitlines()
        assert (run.status, lead in line, reason in line) == (status, True, True), line


def test_command_that_renames_itself_is_still_in_sight(machine):
    script = "import os, time; open('/proc/self/comm', 'w').write('x'); time.sleep(1); os._exit(0)"
    assert machine.gpushim("run", "--", "env", sys.executable, "-c", script).stderr == ""


def run_beside(machine, other, order, *command):
    if order == "run":
        return machine.gpushim("run", "--", *command, ALSO_PRELOAD=other)
    first, second = (other, SHIM) if order == "other first" else (SHIM, other)
    return machine.run(*command, SHIM=first, ALSO_PRELOAD=second)


ORDERS = pytest.mark.parametrize("order", ["run", "other first", "shim first"])


@ORDERS
@pytest.mark.parametrize("scope", ["RTLD_NEXT", "RTLD_DEFAULT"])
def test_beside_a_preload_that_wraps_dlsym(machine, wrong_arch, order, scope):
    other = machine.compile("other_preload.c", f"-DWRAPS_DLSYM_OF={scope}", name="libother.so")
    run = run_beside(machine, other, order, wrong_arch)
    assert ("other preload" in run.stdout, "error[wrong-arch]" in run.stderr) == (True, True)


@ORDERS
def test_beside_a_preload_that_forwards_to_the_next(machine, order):
    other = machine.compile("other_preload.c", name="libother.so")
    command = [machine.build("load_module.c"), IMAGES / "t130_sm90.fatbin", "scael"]
    run = run_beside(machine, other, order, *command)
    assert (run.stdout.count("other preload"), "error[missing-symbol]" in run.stderr) == (1, True)


@ORDERS
def test_beside_a_profiler_that_answers_for_the_driver(machine, order):
    other = machine.compile("other_preload.c", "-DANSWERS_FOR_DRIVER", name="libother.so")
    run = run_beside(
        machine, other, order, machine.compile("opens_and_calls.c"), "libcuda.so.1", "cuInit"
    )
    assert (run.status, run.stdout) == (0, "other preload\n")


def test_rules_past_the_limit_are_refused_whole(machine, wrong_arch):
    """Cut at the limit, the last rule would have been "wrong-arch"."""
    rules = "#" * (65536 - 11) + "\nwrong-arch kernel=other"
    run = machine.run(wrong_arch, GPUSHIM_SUPPRESS=rules)
    assert (run.diagnoses, "longer than 64 KiB" in run.stderr) == (["wrong-arch"], True)
    half = "--suppress=" + "#" * 40000
    run = machine.gpushim("run", half, half, "true")
    assert (run.status, "longer than 64 KiB" in run.stderr) == (2, True)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_rules_with_any_line_end(machine, wrong_arch, end):
    (machine.folder / "rules").write_bytes(end.join(["# why", "no-driver", "wrong-arch"]).encode())
    assert machine.run(wrong_arch, GPUSHIM_SUPPRESS="@rules").stderr == ""
