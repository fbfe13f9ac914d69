"""What CUDA 13.1 to 13.5 added, whichever headers gpushim was built with."""

import gzip
import struct
from functools import partial

import pytest
from harness.markers import marked_line
from harness.places import ROOT

LANES = 0x80000000 + 15
place = partial(marked_line, "newer_calls.c")


@pytest.mark.parametrize(
    "scenario",
    [
        "host_function",
        "recapture",
        "copy",
        pytest.param("graph_memory", marks=pytest.mark.any_driver),
    ],
)
def test_new_variant_of_a_call_is_recorded(machine, scenario):
    run = machine.run(
        machine.build("newer_calls.c"), scenario, GPUSHIM_HANG=0.5 if machine.simulated else None
    )
    print(run.stdout, run.stderr)
    assert place(scenario) in run.stderr


@pytest.mark.any_driver
def test_missing_opt_in_is_not_blamed_when_the_launch_has_a_mode(machine):
    run = machine.run_unharmed(machine.build("newer_calls.c"), "shared_mode")
    print(run.stdout, run.stderr)
    assert "opted in" not in run.stderr
    assert ("needs a driver for CUDA 13.2" in run.stderr) == (machine.cuda < 13020)


@pytest.mark.parametrize("code", [10, 47, 227, 918, 919])
def test_new_code_has_a_meaning(machine, code):
    run = machine.gpushim("explain", code)
    assert run.status == 0, run.stderr


def dump_with(exception):
    """A real dump, in which the faulting threads have another exception."""
    dump = bytearray((ROOT / "tests/dumps/misaligned.core").read_bytes())
    (table,), (count,) = struct.unpack_from("<Q", dump, 40), struct.unpack_from("<H", dump, 60)
    for header in range(table, table + 64 * count, 64):
        _, kind, _, _, offset, size, *_, row_size = struct.unpack_from("<IIQQQQIIQQ", dump, header)
        for row in range(offset, offset + size, row_size) if kind == LANES else []:
            if struct.unpack_from("<I", dump, row + 32)[0]:
                struct.pack_into("<I", dump, row + 32, exception)
    return dump


@pytest.mark.native
def test_each_exception_of_a_gzipped_dump_is_put_in_words(machine):
    reports = {}
    for exception in [*range(17, 37), 0xFFFFFFFF]:
        (machine.folder / "a.core.gz").write_bytes(gzip.compress(dump_with(exception), 1))
        run = machine.gpushim("report", "a.core.gz")
        assert (run.status, "after_fault.cu:9" in run.stdout) == (0, True), run.stderr
        reports[exception] = run.stdout
    assert [n for n, text in reports.items() if "trapped or faulted" in text] == [36, 0xFFFFFFFF]
    assert "sync the cluster" in reports[18]
    assert "tcgen05.dealloc" in reports[21]
    assert "cudaLimitStackSize" in reports[35]
