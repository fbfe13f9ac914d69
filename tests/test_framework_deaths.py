"""Crashes on the host and unseen faults, beneath real libraries on a real GPU."""

import pytest
from harness import toolkits
from harness.frameworks import SETTINGS, line_marked, script

pytestmark = pytest.mark.real_gpu


@pytest.mark.parametrize(
    ("name", "diagnosis", "words"),
    [
        ("reads_tensor", "host-crash", ".cpu()"),
        ("worker_reads_tensor", "host-crash", ".cpu()"),
        ("never_waits", "device-fault", "no call had returned"),
    ],
)
def test_death_beneath_pytorch(machine, name, diagnosis, words):
    command = script("torch_deaths")
    run = machine.run(*command, name, **SETTINGS)
    print(run.stderr[-4000:])
    (finding,) = run.findings
    assert (finding["diagnosis"], words in finding["text"]) == (diagnosis, True)
    assert line_marked(command[-1], name) in finding["text"]
    fixed = machine.run(*command, name, "--fixed", **SETTINGS)
    assert (fixed.status, fixed.findings) == (0, [])


@pytest.mark.parametrize(
    ("name", "fix"),
    [("thrust_on_raw_pointers", "thrust::device"), ("scalar_on_gpu", "POINTER_MODE_DEVICE")],
)
def test_crash_in_a_library(machine, name, fix):
    program = machine.build("library_crashes.cu", parts=toolkits.installed_libraries(["cublas"]))
    run = machine.run_unharmed(program, name)
    print(run.stderr)
    assert fix in run.findings[0]["fixes"][0]["text"]
    machine.run_silent(program, name, "--fixed")
