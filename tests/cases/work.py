"""Launches, faults, captures and echoes."""

from harness.programs import SHARED_12, SHARED_13, STATIC_13

from .case import EVERY_RUNTIME, RUNTIMES_12_AND_13, Case, fixed, scenario

SYNC = {"GPUSHIM_SYNC": 1}

LAUNCHES = [
    Case(
        "empty_input",
        "empty_input.cu",
        "launch-config",
        fixed("skip the launch"),
        runtimes=EVERY_RUNTIME,
    ),
    *[
        scenario("limits.cu", name, "launch-config", advice, runtimes=RUNTIMES_12_AND_13)
        for name, advice in [
            ("block_too_big", "at 1024 or less"),
            ("block_too_deep", "at 64 or less"),
            ("grid_too_tall", "long dimension in x"),
        ]
    ],
    *[
        scenario(
            "limits.cu",
            name,
            "launch-config",
            advice,
            runtimes=RUNTIMES_12_AND_13,
            only_hopper=True,
        )
        for name, advice in [
            ("over_launch_bounds", "at most 256 threads"),
            ("too_many_registers", "at most 512 threads"),
            ("shared_needs_opt_in", "MaxDynamicSharedMemorySize, 40960)"),
            ("shared_too_large", "at most 216064 dynamic bytes"),
            ("opt_in_too_large", "at most 216064 dynamic bytes"),
            ("grid_splits_a_cluster", "up to 8"),
            ("cluster_too_large", "at most 8 blocks"),
            ("cooperative_too_large", "at most 264 blocks"),
        ]
    ],
    scenario(
        "limits.cu", "never_checked", "launch-config", status=0, runtimes=(SHARED_13, SHARED_12)
    ),
]

CAPTURES = [
    Case(
        "broken_capture",
        "broken_capture.cu",
        "capture-broken",
        fixed("move that cudaMalloc"),
        runtimes=EVERY_RUNTIME,
    ),
    Case(
        "broken_capture_sync",
        "broken_capture.cu",
        "capture-broken",
        fixed("move that cudaMalloc"),
        variables=SYNC,
    ),
    *[
        scenario("captures.cu", name, diagnoses, advice, runtimes=(STATIC_13, SHARED_12))
        for name, diagnoses, advice in [
            ("by_other_thread", "capture-broken", "cudaStreamCaptureModeThreadLocal"),
            ("by_waiting", "capture-broken", "move that cudaStreamSynchronize"),
            ("by_default_stream", "capture-broken", "use the capturing stream"),
            ("by_outside_event", "capture-broken", "recorded inside this capture"),
            ("by_failed_launch", "launch-config capture-broken", "fix that cudaLaunchKernel"),
            ("never_joined", "capture-broken", "make the capturing stream wait"),
        ]
    ],
]

ECHOES = [
    Case(
        "stale_error",
        "stale_error.cu",
        "wrong-arch stale-error",
        fixed("to clear the error"),
        in_library=True,
        library="probing_library.cu",
        library_name="libprobing.so",
        targets="sm_{other}",
        runtimes=(SHARED_13, SHARED_12),
    ),
]

# The runtime refuses these by itself, with no call to the driver.
OF_THE_RUNTIME = [scenario("pointers.cu", "copy_of_unknown_kind", "unexplained")]

CASES = [*LAUNCHES, *CAPTURES, *ECHOES, *OF_THE_RUNTIME]
