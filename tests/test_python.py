"""A finding in a Python process names the user's own line."""

import re
import sys

import pytest
from harness import toolkits
from harness.places import ROOT, SIMULATED

pytestmark = pytest.mark.native

LIBRARY = """import ctypes
def allocate():
    return ctypes.CDLL("libcuda.so.1").cuMemAlloc_v2(None, 8)
"""
SCRIPT = """import sys, threading
sys.path.append("site-packages")
import library

def étape():
    library.allocate()

thread = threading.Thread(target=étape)
thread.start()
thread.join()
"""


VERSIONS = pytest.mark.parametrize(
    "version",
    [
        pytest.param(None, marks=pytest.mark.any_driver),
        *(pytest.param(each, marks=pytest.mark.thorough) for each in ("3.9", "3.13", "3.14")),
    ],
)


@VERSIONS
def test_users_own_line(machine, version):
    python = toolkits.fetch(f"python-{version}") / "bin/python" if version else sys.executable
    (machine.folder / "site-packages").mkdir()
    (machine.folder / "site-packages/library.py").write_text(LIBRARY)
    (machine.folder / "train.py").write_text(SCRIPT)
    (finding,) = machine.run_unharmed(python, "train.py").findings
    frames = [(frame["function"], frame["line"], frame["own"]) for frame in finding["python"]]
    assert frames[:2] == [("allocate", 3, False), ("étape", 6, True)]
    assert "train.py:6 in étape\n" in finding["text"]
    assert "ffi" not in finding["text"]


# As in a GUI's callback: Python shuts down with the outer frames still in place.
EXITS_IN_CALLBACK = """import ctypes
ctypes.CDLL("./libextension.so").start()
ctypes.pythonapi.PyRun_SimpleString(b"import sys; sys.exit(0)")
"""


@VERSIONS
def test_call_after_python_has_shut_down_is_unharmed(machine, version):
    python = toolkits.fetch(f"python-{version}") / "bin/python" if version else sys.executable
    machine.compile("frees_at_exit.c", SIMULATED / "libcuda.so.1", name="libextension.so")
    (machine.folder / "app.py").write_text(EXITS_IN_CALLBACK)
    assert machine.run_silent(python, "app.py").stdout == "freed: 0\n"


GEVENT = """import ctypes, gevent
cuda, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
cuda.cuInit(0), cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
cuda.cuCtxSetCurrent(context)
def serve(is_wrong):
    for _ in range(3):
        block = ctypes.c_void_p()
        assert not cuda.cuMemAlloc_v2(ctypes.byref(block), ctypes.c_size_t(256))
        gevent.sleep(0.001)
        assert not cuda.cuMemFree_v2(block)
    if is_wrong:
        cuda.cuMemFree_v2(block)
gevent.joinall([gevent.spawn(serve, number == 2) for number in range(3)], raise_error=True)
"""


def test_greenlets_are_unharmed_and_have_their_own_lines(machine):
    pytest.importorskip("gevent")
    (machine.folder / "server.py").write_text(GEVENT)
    run = machine.run_unharmed(sys.executable, "server.py")
    (finding,) = run.findings
    assert (run.status, finding["python"][0]["line"]) == (0, 12)


# The watcher takes over a second to look at this many threads.
FORKS = """import ctypes, os, signal, threading, time
ctypes.CDLL("./libextension.so").start()
threading.stack_size(256 * 1024)
def idle(depth): return idle(depth - 1) if depth else threading.Event().wait()
for _ in range(2000):
    threading.Thread(target=idle, args=[30], daemon=True).start()
ctypes.CDLL("libcuda.so.1").cuCtxSynchronize()
end, status = time.time() + 15, 0
while time.time() < end and not status:
    if not os.fork():
        signal.alarm(30)
        ctypes.CDLL("libresolv.so.2")
        os._exit(0)
    status = os.wait()[1]
os._exit(status != 0)
"""


@pytest.mark.thorough
def test_child_that_is_forked_while_threads_are_read_can_load_a_library(machine):
    machine.compile("frees_at_exit.c", SIMULATED / "libcuda.so.1", name="libextension.so")
    assert machine.run(sys.executable, "-c", FORKS, RANK=0).status == 0


INTERRUPTED = """import ctypes, sys, time
class Interrupts:
    def find_spec(self, name, *rest):
        if name == "atexit":
            raise KeyboardInterrupt
sys.modules.pop("atexit", None)
sys.meta_path.insert(0, Interrupts())
try:
    ctypes.CDLL("./libextension.so").start()
    time.sleep(0.1)
    ctypes.CDLL("libcuda.so.1")
except KeyboardInterrupt:
    print("interrupted")
"""


def test_interrupt_during_the_shims_own_import_reaches_the_program(machine):
    machine.compile("frees_at_exit.c", SIMULATED / "libcuda.so.1", name="libextension.so")
    run = machine.run(sys.executable, "-c", INTERRUPTED, RANK=0)
    assert (run.status, run.stdout) == (0, "interrupted\nfreed: 0\n"), run.stderr


BLOCKED = """import ctypes, sys, threading, time
from ctypes import byref, c_void_p
cuda, context, flag = ctypes.CDLL("libcuda.so.1"), c_void_p(), c_void_p()

def wait_for_gpu():
    cuda.cuCtxSetCurrent(context)
    cuda.cuStreamWaitValue32_v2(None, flag, 1, 1)
    assert cuda.cuCtxSynchronize() == 0

def test_waits(function, argument):
    cuda.cuInit(0)
    cuda.cuDevicePrimaryCtxRetain(byref(context), 0)
    cuda.cuCtxSetCurrent(context)
    cuda.cuMemHostAlloc(byref(flag), ctypes.c_size_t(4), 0)
    ctypes.memset(flag, 0, 4)
    thread = threading.Thread(target=wait_for_gpu)
    thread.start()
    while sys._current_frames()[thread.ident].f_lineno != 8:
        time.sleep(0.01)
    # Holds the GIL throughout, as a call that does not release it would.
    time.sleep(0.05), ctypes.PyDLL(None)[function](argument)
    ctypes.memset(flag, 1, 1)
    thread.join()
"""


@VERSIONS
def test_blocked_threads_line_is_read_while_another_holds_the_gil(machine, version):
    python = toolkits.fetch(f"python-{version}") / "bin/python" if version else sys.executable
    until_logged = b"timeout 60 sh -c 'until grep -qs CtxSynchronize log.jsonl; do sleep .1; done'"
    (machine.folder / "train.py").write_text(BLOCKED + f"test_waits('system', {until_logged!r})\n")
    findings = machine.run(python, "train.py", GPUSHIM_HANG=0.2).findings
    # On a shared GPU, the set-up can take that long too.
    (finding,) = (each for each in findings if each["call"] == "cuCtxSynchronize")
    assert "train.py:8 in wait_for_gpu\n" in finding["text"]
    assert "a value in memory, awaited at train.py:7\n" in finding["text"]


# SIGALRM ends the time of `timeout`, so pytest's start on a busy machine does not count.
TIMES_OUT = """import os
def test_long():
    os.system(f"(sleep 10; kill -ALRM {os.getppid()}) &")
    test_waits("sleep", 25)
"""


def test_suite_that_times_out_names_the_test_and_a_slow_one_gets_no_hang(machine):
    def suite(m, ending, *wrapper):
        (m.folder / "test_it.py").write_text(BLOCKED + ending)
        pytest_command = (
            sys.executable,
            "-m",
            "pytest",
            "-p",
            "pytest_gpushim",
            "-k",
            "test_it.py and long",
        )
        return m.gpushim("run", "--", *wrapper, *pytest_command, PYTHONPATH=ROOT / "scripts")

    runs = machine.side_by_side(
        stuck=lambda m: suite(m, TIMES_OUT, "timeout", "--foreground", "60"),
        slow=lambda m: suite(m, "def test_long(): test_waits('sleep', 6); assert False"),
    )
    assert "error[hang]: died after waiting" in runs["stuck"].stderr
    assert re.search(r"tests +test_it.py::test_long\n", runs["stuck"].stderr)
    assert (runs["slow"].status, "[hang]" in runs["slow"].stdout + runs["slow"].stderr) == (
        1,
        False,
    )


RANK = """import ctypes, os, time
from ctypes import byref, c_void_p
cuda, nccl = ctypes.CDLL("libcuda.so.1"), ctypes.CDLL("./libranks.so")
def load_batch():
    raise ValueError("no shard 7 in postgres://me:hunter2@db/shards")
nccl.join_and_train(int(os.environ["RANK"]))
if os.environ["RANK"] == "1":
    load_batch()
nccl.reduce_and_wait()
"""


def summary_of_ranks(machine, script, python=sys.executable):
    libraries = [SIMULATED / "nccl/libnccl.so.2", SIMULATED / "libcuda.so.1"]
    machine.compile("python_rank.c", *libraries, f"-Wl,-rpath,{SIMULATED}/nccl", name="libranks.so")
    (machine.folder / "train.py").write_text(script)
    # The fetched Pythons have line tables, which each waiting rank must read before it is killed.
    rank = f"RANK=$n PATIENCE={5 if python == sys.executable else 15} {python} train.py"
    launcher = f"for n in 0 1 2 3; do {rank} & done; wait; exit 1"
    run = machine.gpushim("run", "--hang=0.3", "--", "sh", "-c", launcher)
    print(run.stderr)
    return run.stderr[run.stderr.index(" of CUDA failure") :]


@pytest.mark.parametrize(
    "version",
    [None, *(pytest.param(each, marks=pytest.mark.thorough) for each in ("3.9", "3.13", "3.14"))],
)
@pytest.mark.parametrize("lingers", [False, True], ids=["ends", "kept alive by a thread"])
def test_rank_that_raises_is_named_with_its_line(machine, version, lingers):
    python = toolkits.fetch(f"python-{version}") / "bin/python" if version else sys.executable
    thread = "import threading; threading.Thread(target=time.sleep, args=[60]).start()\n"
    script = RANK.replace("import ctypes, os, time\n", "import ctypes, os, time; " + thread)
    summary = summary_of_ranks(machine, script if lingers else RANK, python)
    assert "error[hang]: rank 1 raised ValueError at train.py:5: ranks 0, 2-3 " in summary
    assert ("no shard 7" in summary, "hunter2" in summary) == (True, False)


FORKED_FROM_A_NOTEBOOK = """import ctypes, multiprocessing, os, sys
try:
    {}["cell"]
except KeyError as error:
    sys.last_value = error
def work(rank):
    nccl = ctypes.CDLL("./libranks.so")
    nccl.join_and_train(rank)
    if rank != 1:
        nccl.reduce_and_wait()
import threading
multiprocessing.get_context("fork").Process(target=work, args=[int(os.environ["RANK"])]).start()
"""


def test_forked_rank_is_not_blamed_for_its_parents_last_error(machine):
    summary = summary_of_ranks(machine, FORKED_FROM_A_NOTEBOOK)
    assert ("rank 1" in summary, "KeyError" in summary) == (True, False)


FREES = """import ctypes, sys
cuda, context, block = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p(), ctypes.c_void_p()
cuda.cuInit(0), cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
cuda.cuCtxSetCurrent(context)
while not block.value or not block.value >> 20 & 0xfff:  # the low half must not be NULL
    cuda.cuMemAlloc_v2(ctypes.byref(block), ctypes.c_size_t(2 << 20))
sys.exit(cuda.cuMemFree_v2({}))
"""


@pytest.mark.any_driver
def test_pointer_that_ctypes_truncates(machine):
    run = machine.run_unharmed(sys.executable, "-c", FREES.format("block.value"))
    print(run.stderr)
    (finding,) = run.findings
    assert finding["summary"].endswith("was likely truncated to 32 bits")
    assert "c_void_p" in finding["fixes"][0]["text"]
    machine.run_silent(sys.executable, "-c", FREES.format("block"))
