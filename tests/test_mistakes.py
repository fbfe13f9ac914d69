"""C++ mistakes that end in the same error are told apart, and each one's advice works."""

import pytest
from harness.programs import STATIC_11, STATIC_12, STATIC_13

WORDS = {
    "pointer_in_copied_struct": "a host pointer in the data that its argument 1 points to",
    "pointer_in_argument": "a host pointer inside its argument 1",
    "reference_parameter": "takes its argument 2 by reference",
    "captured_this": "capture *this",
    "copied_virtual_table": "construct the object in a kernel",
    "host_function": "a host function's address",
    "device_variable": "cudaGetSymbolAddress",
    "full_heap": "cudaLimitMallocHeapSize",
    "shared_without_sizeof": "launched with 1024 bytes of dynamic shared memory",
    "long_symbol_copy": "copy at most 64 bytes",
    "owner_by_value": "by value",
    "template_of_one_pass": "__CUDA_ARCH__",
    "local_overrun": "past the end of a local array",
    "garbage_stream": "a stream that was never created",
}


@pytest.mark.real_gpu
@pytest.mark.parametrize(
    ("runtime", "target", "scenario"),
    [
        *((STATIC_13, "sm_{own}", name) for name in WORDS),
        # nvcc's default runs from PTX. For so old a target, a host function's address makes the
        # kernel call itself for ever, with no fault.
        *((STATIC_12, "compute_52", name) for name in WORDS if name != "host_function"),
        # These need the kernel's code, which runtime 11 loads unseen.
        *((STATIC_11, "sm_{own}", name) for name in ("full_heap", "shared_without_sizeof")),
    ],
    ids=str,
)
def test_mistake_gets_its_own_cause_and_its_fix_works(machine, runtime, target, scenario):
    program = machine.build("mistakes.cu", runtime, target + " --extended-lambda -std=c++17")
    run = machine.gpushim("run", "--fail-on-finding", "--", program, scenario)
    print(run.stderr)
    assert (bool(run.status), run.stderr.count("error["), WORDS[scenario] in run.stderr) == (
        True,
        1,
        True,
    )
    machine.run_silent(program, scenario, "--fixed")
