"""Contexts, handles, memory, pointers and arguments."""

from harness.programs import SHARED_12, STATIC_13

from .case import EVERY_RUNTIME, RUNTIMES_12_AND_13, Case, Fix, fixed, scenario

CONTEXTS = [
    Case(
        "wrong_context",
        "wrong_context.cu",
        "wrong-context",
        fixed("create the event while"),
        runtimes=EVERY_RUNTIME,
    ),
    Case("no_context", "no_context.c", "no-context", fixed("cuCtxSetCurrent")),
    Case(
        "bad_event",
        "bad_event.cu",
        "bad-event",
        fixed("without cudaEventDisableTiming"),
        runtimes=EVERY_RUNTIME,
    ),
    Case(
        "stale_handle",
        "stale_handle.cu",
        "stale-handle",
        fixed("create the event again"),
        runtimes=EVERY_RUNTIME,
        status=None,
    ),
    *[
        scenario("contexts.c", name, "wrong-context")
        for name in (
            "event_on_other_stream",
            "launch_on_default_stream",
            "launch_ex_on_other_stream",
            "cooperative_on_other_stream",
            "time_across",
        )
    ],
    *[scenario("contexts.c", name, "bad-event") for name in ("never_recorded", "null_event")],
    *[scenario("contexts.c", name, "no-context") for name in ("popped", "never_initialized")],
    *[
        scenario("contexts.c", name, "stale-handle", status=None)
        for name in (
            "destroyed_event",
            "stream_of_destroyed_context",
            "function_of_unloaded_module",
            "allocation_after_reset",
        )
    ],
]

ANY_SIZE = (
    (r"\d+\.\d\d [MG]iB( \(\d+ bytes, 0x\w+\))?", "<size>"),
    (r"(?m)^  others .*\n(   .*\n)*", ""),
)
MEMORY = [
    Case(
        "out_of_memory",
        "out_of_memory.cu",
        "out-of-memory",
        fixed("free what is no longer needed"),
        runtimes=RUNTIMES_12_AND_13,
        varying=ANY_SIZE,
        whole_gpu=True,
    ),
    Case(
        "bad_size",
        "bad_size.cu",
        "bad-size",
        fixed("an int that overflowed"),
        runtimes=EVERY_RUNTIME,
    ),
    scenario("contexts.c", "zero_bytes", "bad-size"),
    Case("unexplained", "unexplained.c", "unexplained"),
    Case("reason_in_drivers_log", "null_image.c", "unexplained"),
]

SHORTAGES = [
    scenario(
        "shortages.cu",
        "address_space",
        "out-of-memory",
        "remove ulimit -v",
        varying=ANY_SIZE,
        native=True,
    ),
    scenario(
        "shortages.cu",
        "address_space_at_start",
        "out-of-memory",
        "ulimit -v",
        varying=ANY_SIZE,
        native=True,
    ),
    scenario(
        "shortages.cu",
        "pinned",
        "out-of-memory",
        "pin less",
        varying=ANY_SIZE,
        variables={"STAGED_MEMORY": 900},
    ),
    scenario(
        "shortages.cu",
        "never_freed",
        "out-of-memory",
        "free each block",
        whole_gpu=True,
        says="earlier blocks from this line were never freed",
    ),
    scenario(
        "limits.cu",
        "stack_too_large",
        "out-of-memory",
        "global memory",
        whole_gpu=True,
        says="500000 bytes x 132 SMs x 2048 threads",
        only_hopper=True,
    ),
    scenario(
        "faults.cu",
        "cublas_without_memory",
        "out-of-memory",
        "free what is no longer needed",
        whole_gpu=True,
        status=1,
        says="cublasCreate_v2() of libcublas.so.13",
        in_library=True,
    ),
    *[
        scenario(
            "shortages.cu",
            name,
            "out-of-memory",
            "wait for the other processes",
            whole_gpu=True,
            only_real=True,
            says="(shortages)",
        )
        for name in ("context_on_full_gpu", "held_by_other_process")
    ],
    Case(
        "context_on_full_gpu_simulated",
        "start_cuda.cu",
        "out-of-memory",
        variables={"SIM_OTHERS": 80900},
        fixes=(Fix("wait for the other processes", variables={"SIM_OTHERS": 0}),),
    ),
]

POINTERS = [
    Case(
        "double_free", "double_free.cu", "bad-pointer", fixed("once only"), runtimes=EVERY_RUNTIME
    ),
    *[
        scenario("pointers.cu", name, "bad-pointer", advice, runtimes=(STATIC_13, SHARED_12))
        for name, advice in [
            ("free_in_middle", "that cudaMalloc returned"),
            ("free_of_host_memory", "only what CUDA has allocated"),
            ("free_of_pinned_memory", "cudaFreeHost"),
            ("copy_past_end", "at most 3072 bytes"),
            ("fill_past_end", "at most 4096 bytes"),
            ("copy_from_freed", "move that cudaFree"),
            ("copy_to_host_pointer", "that cudaMalloc returned"),
            ("copy_to_null", "that it was allocated"),
            ("copy_in_wrong_direction", "cudaMemcpyDefault"),
            ("free_after_reset", "move that cudaDeviceReset"),
            ("share_managed_memory", "allocate it with cudaMalloc"),
            ("share_pool_memory", "allocate it with cudaMalloc"),
        ]
    ],
]

ARGUMENTS = [
    Case("bad_pitch", "bad_pitch.c", "bad-argument", fixed("256 or more")),
    Case(
        "bad_pitch_async",
        "bad_pitch.c",
        "bad-argument",
        (Fix("set dstPitch", arguments=("--async", "--fixed")),),
        arguments=("--async",),
    ),
]

CASES = [*CONTEXTS, *MEMORY, *SHORTAGES, *POINTERS, *ARGUMENTS]
