"""A real ipykernel in an enabled environment, on the simulated driver."""

import re

import pytest
from harness.notebooks import kernel
from harness.places import COMMAND
from test_servers import await_true

pytestmark = pytest.mark.native

# A PyDLL keeps the GIL, so the kernel's thread that reads stderr is as late as it can be.
SETUP = """import ctypes
cuda, context, block = ctypes.PyDLL("libcuda.so.1"), ctypes.c_void_p(), ctypes.c_void_p()
cuda.cuInit(0), cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
cuda.cuCtxSetCurrent(context)"""
BAD_FREE = "cuda.cuMemFree_v2(ctypes.c_void_p(64))"
ASKS = "cuda.cuDeviceGetAttribute(ctypes.byref(block), 9999, 0)"


@pytest.mark.parametrize(
    ("options", "wrapper"),
    [([], []), (["--IPKernelApp.capture_fd_output=False"], []), ([], [COMMAND, "run", "--"])],
    ids=["usual", "stderr not forwarded", "under run"],
)
def test_report_is_in_the_cell_that_failed(machine, options, wrapper):
    with kernel(machine, SETUP, *options, wrapper=wrapper) as run_cell:
        for _ in range(3):
            shown = run_cell(f"assert not {BAD_FREE}")
            assert (shown.count("error["), "error[bad-pointer]" in shown) == (1, True), shown
            assert re.search(r"explain bad-pointer\ngpushim: \d+.py:1 is In\[\d], line 1\n$", shown)
            assert run_cell("1 / 0") == ""
        assert run_cell(f"{BAD_FREE};") == ""


def test_unchecked_failure_is_in_its_own_cell(machine):
    with kernel(machine, SETUP) as run_cell:
        assert run_cell(f"{BAD_FREE};").count("error[bad-pointer]") == 1
        assert run_cell("pass") == ""


def test_held_failure_is_shown_only_if_its_cell_fails(machine):
    with kernel(machine, SETUP) as run_cell:
        assert run_cell(f"{ASKS};") == ""
        assert run_cell(f"assert not {ASKS}").count("cuDeviceGetAttribute returned") == 1


def test_crash_is_in_the_servers_log(machine):
    with kernel(machine, SETUP) as run_cell:
        run_cell("ctypes.string_at(16)", waits=False)
        await_true(lambda: "error[host-crash]" in (machine.folder / "server.log").read_text())
