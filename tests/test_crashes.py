"""A crash on the host gets its cause, and ends exactly as it would have."""

import re
import shutil
import signal
import subprocess
import sys

import pytest
from harness.places import SHIM, SIMULATED
from harness.programs import SHARED_13, STATIC_13

# qemu-user cannot make the copy of the process that reports.
pytestmark = pytest.mark.native

CAUSES = [
    ("reads_gpu_memory", "gpu-memory", "the CPU read GPU memory", "cudaMallocManaged"),
    ("libc_memcpy", "gpu-memory", "the CPU wrote to GPU memory", "C library's functions"),
    ("libc_free", "gpu-memory", "free or delete was given", "cudaFree"),
    ("rows_on_gpu", "gpu-memory", "the CPU wrote to GPU memory", "its pointer to host memory"),
    ("freed_pinned", "freed-pinned", "pinned memory that had been freed", "its last use"),
    ("short_host_buffer", "host-buffer", "cudaMemcpy ran past", "size of the copy"),
    ("garbage_stream", "bad-handle", "a stream that was never created", "create that stream"),
]


def only_crash(run):
    print(run.stderr)
    (finding,) = run.findings
    assert (finding["diagnosis"], finding["signal"]) == ("host-crash", -run.status)
    return finding


@pytest.mark.any_driver
@pytest.mark.parametrize("runtime", [STATIC_13, SHARED_13], ids=str)
@pytest.mark.parametrize(("name", "reason", "headline", "fix"), CAUSES, ids=[c[0] for c in CAUSES])
def test_crash_gets_its_cause(machine, runtime, name, reason, headline, fix):
    finding = only_crash(machine.run_unharmed(machine.build("crashes.cu", runtime), name))
    assert (finding["reason"], headline in finding["summary"]) == (reason, True)
    assert fix in finding["fixes"][0]["text"]
    assert f"{name}()" in finding["text"]


@pytest.mark.any_driver
@pytest.mark.parametrize("runtime", [STATIC_13, SHARED_13], ids=str)
def test_crashed_call_has_its_arguments(machine, runtime):
    run = machine.run_unharmed(machine.build("crashes.cu", runtime), "short_host_buffer")
    assert 1 << 20 in [argument["value"] for argument in only_crash(run)["arguments"]]
    assert re.search(r"1.00 MiB, but the buffer at \w+ has at most", run.stderr)


@pytest.mark.any_driver
def test_copy_fixes_a_read_of_gpu_memory(machine):
    machine.run_silent(machine.build("crashes.cu"), "reads_gpu_memory", "--fixed")


@pytest.mark.parametrize("name", ["unrelated", "aborts", "two_threads", "main_ends_meanwhile"])
def test_crash_with_no_link_to_cuda_says_so_once(machine, name):
    finding = only_crash(machine.run_unharmed(machine.build("crashes.cu"), name))
    assert (finding["reason"], len(finding["fixes"])) == ("no-link", name == "aborts")


@pytest.mark.native
def test_threads_that_crash_together_never_lose_the_report(machine):
    """The race is narrow, so it takes many runs."""
    command = machine.build("crashes.cu"), "two_threads"

    def count_reports(each):
        return sum("error[host-crash]" in each.run(*command).stderr for _ in range(400))

    counts = machine.side_by_side(**dict.fromkeys("abc", count_reports))
    assert list(counts.values()) == [400] * 3


def test_crash_after_a_failed_call_is_its_consequence_or_points_back_to_it(machine):
    program = machine.build("crashes.cu")
    assert machine.run_unharmed(program, "after_failed_call").diagnoses == ["out-of-memory"]
    run = machine.run_unharmed(program, "after_failed_call", "and more work")
    assert run.diagnoses == ["out-of-memory", "host-crash"]
    assert "[out-of-memory]" in run.findings[1]["earlier"]


@pytest.mark.parametrize(
    "name",
    [
        "before_cuda",
        "own_assertion",
        "killed_by_another",
        "handler_raises_anothers_signal",
        "death_test",
        "handles_it",
        "stack_overflow",
    ],
)
def test_what_is_no_finding(machine, name):
    run = machine.run_unharmed(machine.build("crashes.cu"), name)
    assert (run.findings, "gpushim" in run.stderr) == ([], False)


@pytest.mark.parametrize(
    "arguments",
    [
        ["chains_handlers"],
        ["aborts_with_stale_alternate_stack"],
        ["main_ends_meanwhile", "quickly"],
    ],
    ids=lambda arguments: arguments[0],
)
def test_status_is_kept_in_awkward_programs(machine, arguments):
    only_crash(machine.run_unharmed(machine.build("crashes.cu"), *arguments))


def test_abort_on_a_small_alternate_stack_stays_an_abort(machine):
    program = machine.build("crashes.cu", flags=["-Wl,-z,now"])
    command = [program, "aborts_on_small_alternate_stack"]
    if machine.run(*command, preload=False).status != -signal.SIGABRT:
        pytest.skip("this kernel understates the stack that a signal needs")
    assert machine.run(*command).status == -signal.SIGABRT


def test_reporter_does_not_outlive_the_process(machine):
    run = machine.run(machine.build("crashes.cu"), "killed_while_reporting", timeout=60)
    assert run.status == -signal.SIGKILL


def test_stack_overflow_is_seen_where_the_thread_has_an_alternate_stack(machine):
    run = machine.run_unharmed(machine.build("crashes.cu"), "stack_overflow", "alternate")
    assert "recurse()" in only_crash(run)["text"]


def test_corrupt_heap_gets_the_bare_stack(machine):
    run = machine.run_unharmed(machine.build("crashes.cu"), "corrupt_heap")
    assert "crashes+0x" in only_crash(run)["text"]


@pytest.mark.parametrize("flags", [[], ["nodefer"]], ids=["deferred", "nodefer"])
def test_address_survives_a_handler_that_raises_the_signal_anew(machine, flags):
    run = machine.run_unharmed(machine.build("crashes.cu"), "handler_raises", *flags)
    finding = only_crash(run)
    assert (run.stdout, finding["pointer"]["offset"]) == ("handler\n", 12)
    assert "reads_gpu_memory" in finding["stack"][0]["function"]


def test_summary_has_the_crash_once_and_no_hint(machine):
    run = machine.gpushim("run", "--", machine.build("crashes.cu"), "reads_gpu_memory")
    assert (run.status, run.stderr.count("error[host-crash]")) == (-signal.SIGSEGV, 1)
    assert "--deep" not in run.stderr


def test_full_shm(machine):
    script = (
        f"mount -t tmpfs -o size=1m none /dev/shm && exec {machine.build('crashes.cu')} full_shm"
    )
    if subprocess.run(["unshare", "-m", "true"], check=False).returncode:
        pytest.skip("it needs a mount namespace, for a small /dev/shm of its own")
    assert only_crash(machine.run("unshare", "-m", "sh", "-c", script))["reason"] == "full-shm"


def test_gdb_sees_the_process_die_of_the_signal_as_it_was(machine):
    """The second stop is what a core dump would hold."""
    if not shutil.which("gdb"):
        pytest.skip("gdb is not installed")
    show = ["p $_siginfo.si_code", "p $_siginfo._sifields._sigfault.si_addr", "p $pc", "continue"]
    steps = [f"set environment LD_PRELOAD={SHIM}", "run", *show, *show]
    options = [part for step in steps for part in ("-ex", step)]
    command = ["gdb", "-batch", *options, "--args", machine.build("crashes.cu"), "reads_gpu_memory"]
    run = machine.run(*command, preload=False, GPUSHIM_JSON="log.jsonl")
    if "ptrace" in run.stderr:
        pytest.skip("this machine does not allow ptrace")
    seen = re.findall(r"(?m)^\$\d = (.*)", run.stdout)
    assert seen[:3] == seen[3:] and seen[1].endswith(run.findings[0]["pointer"]["address"])


START = "import ctypes, mmap\nctypes.CDLL('libcuda.so.1').cuInit(0)\n"


@pytest.mark.parametrize("options", [[], ["-X", "faulthandler"]], ids=["plain", "faulthandler"])
def test_python_gets_its_line(machine, options):
    (machine.folder / "job.py").write_text(START + "ctypes.string_at(16)\n")
    run = machine.run_unharmed(sys.executable, *options, "job.py")
    assert "job.py:3" in only_crash(run)["text"]
    assert ("Fatal Python error" in run.stderr) == bool(options)


JAVA = """public class Job {
    static int length(String text) { return text.length(); }
    public static void main(String[] arguments) {
        int caught = 0;
        for (int i = 0; i < 300000; i++)
            try { length(i % 1000 == 999 ? null : "x"); }
            catch (NullPointerException e) { caught++; }
        try { main(arguments == null ? null : deep(0)); } catch (StackOverflowError e) { caught++; }
        System.out.println(caught);
    }
    static String[] deep(int n) { return deep(n + 1); }
}
"""
NODE = """const bytes = [0, 97, 115, 109, 1, 0, 0, 0, 1, 5, 1, 96, 0, 1, 127, 3, 2, 1, 0,
    5, 3, 1, 0, 0, 7, 5, 1, 1, 102, 0, 0, 10, 9, 1, 7, 0, 65, 0, 40, 2, 0, 11];
const reads = new WebAssembly.Instance(new WebAssembly.Module(new Uint8Array(bytes))).exports.f;
try { reads(); } catch (error) { console.log(error.message); }
"""


@pytest.mark.parametrize(
    ("tool", "file", "source", "output"),
    [
        ("java", "Job.java", JAVA, "301\n"),
        ("node", "job.js", NODE, "memory access out of bounds\n"),
    ],
    ids=["java", "node"],
)
def test_runtime_that_uses_sigsegv_for_itself(machine, tool, file, source, output):
    if not shutil.which(tool):
        pytest.skip(f"{tool} is not installed")
    (machine.folder / file).write_text(source)
    starter = machine.compile("starts_cuda.c", SIMULATED / "libcuda.so.1", name="libstarter.so")
    assert machine.run_silent(tool, file, ALSO_PRELOAD=starter).stdout == output
