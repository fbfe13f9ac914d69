"""Kernels that fault."""

from harness.programs import SHARED_13, STATIC_13

from .case import EVERY_RUNTIME, RUNTIMES_12_AND_13, Case, fixed, scenario

MODULE = {"KERNEL_MODULE": 1}
SYNC = MODULE | {"GPUSHIM_SYNC": 1}
TWO_GPUS = {"SIM_GPUS": "NVIDIA H100:90:81008,NVIDIA H100:90:81008"}


def fault(source, name, advice=None, variables=MODULE, **more):
    return scenario(source, name, "device-fault", advice, variables=variables, **more)


def use_after_free(name, variables, runtimes=(STATIC_13,), **more):
    advice = fixed("move that cudaFree")
    return Case(
        name,
        "use_after_free.cu",
        "device-fault",
        advice,
        runtimes=runtimes,
        variables=variables,
        **more,
    )


# Under an emulator each block lies above the last, where a real driver puts it below.
NEED_FALLING_ADDRESSES = ("past_end", "freed_behind_table")

CASES = [
    use_after_free("use_after_free", MODULE, EVERY_RUNTIME),
    use_after_free("use_after_free_sync", SYNC, RUNTIMES_12_AND_13),
    use_after_free("use_after_free_blocking", MODULE | {"CUDA_LAUNCH_BLOCKING": 1}, native=True),
    *[
        use_after_free(f"use_after_free_module_{kind}", MODULE | {"SIM_MODULE": kind})
        for kind in ("refuses", "other")
    ],
    *[
        fault("addresses.cu", name, advice, native=name in NEED_FALLING_ADDRESSES)
        for name, advice in [
            ("host_pointer", "pass device memory"),
            ("past_end", "check the kernel's indices"),
            ("index_overflows", "in 64 bits"),
            ("unsigned_minus_one", "check the kernel's indices"),
            ("wild_index", "GPUSHIM_EXACT=1"),
            ("unmapped_part", "map that range"),
            ("before_start", "check the kernel's indices"),
            ("freed_behind_table", "move that cudaFree"),
            ("stale_graph", "keep that block"),
            ("far_ahead", "move that cudaFree"),
            ("other_stream_waited", "allocate the memory"),
        ]
    ],
    fault(
        "faults.cu",
        "outside_shared_memory",
        "the launch's third argument",
        targets="sm_{own} -lineinfo",
        only_hopper=True,
    ),
    fault("faults.cu", "everything_after", runtimes=(STATIC_13, SHARED_13)),
    *[
        fault("faults.cu", name, advice, only_hopper=True)
        for name, advice in [
            ("assert_among_others", "fix the input"),
            ("in_graph", "allocate the memory"),
            ("null_pointer", "allocate the memory"),
            ("misaligned", "aligned"),
            ("trapped", "sm_90a"),
        ]
    ],
    *[
        fault("faults.cu", name, advice, SYNC, called=f"{name}_sync", only_hopper=True)
        for name, advice in [
            ("failed_assert", "fix the input"),
            ("trapped", "sm_90a"),
            ("in_graph", "allocate the memory"),
        ]
    ],
    fault(
        "faults.cu",
        "null_pointer",
        "allocate the memory",
        {"SIM_MODULE": "absent"},
        called="null_pointer_without_module",
    ),
    fault("faults.cu", "on_other_device", "launch it on device 0", MODULE | TWO_GPUS),
    fault(
        "faults.cu",
        "cublas_after_assert",
        "fix the input",
        in_library=True,
        says="cublasCreate_v2() of libcublas.so.13",
    ),
    Case("memory_error", "needs_jit.cu", "hardware-fault", variables={"SIM_FAULT": 214}),
]
