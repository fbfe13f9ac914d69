"""Devices, the installation and the profiler."""

from harness.programs import SHARED_12, SHARED_13, STATIC_12, STATIC_13
from harness.staged import Staged

from .case import (
    EVERY_RUNTIME,
    GTX_1050_TI,
    RUNTIMES_12_AND_13,
    TITAN_V,
    Case,
    Fix,
    fixed,
    scenario,
)

HEALTHY = Staged()
TWO_GPUS = f"{TITAN_V},{GTX_1050_TI}"


def hidden(name, value):
    unset = Fix("unset CUDA_VISIBLE_DEVICES", variables={"CUDA_VISIBLE_DEVICES": None})
    return Case(
        f"visible_devices_{name}",
        "start_cuda.cu",
        "no-device",
        (unset,),
        machine=HEALTHY,
        variables={"CUDA_VISIBLE_DEVICES": value},
        runtimes=(STATIC_13, SHARED_12),
        one_gpu=True,
    )


def on(name, diagnosis, machine, advice, **more):
    return Case(
        name, "start_cuda.cu", diagnosis, (Fix(advice, machine=HEALTHY),), machine=machine, **more
    )


def refused(name, diagnosis, machine=HEALTHY, **variables):
    return Case(name, "start_cuda.cu", diagnosis, machine=machine, variables=variables)


def profiling(name, machine, code=35):
    return Case(
        name, "profiler.c", "profiler-denied", machine=machine, variables={"SIM_CUPTI": code}
    )


DEVICES = [
    Case(
        "bad_device",
        "bad_device.cu",
        "bad-device",
        fixed("use device 0"),
        one_gpu=True,
        runtimes=EVERY_RUNTIME,
    ),
    Case(
        "bad_device_renumbered",
        "bad_device.cu",
        "bad-device",
        variables={"CUDA_VISIBLE_DEVICES": 0},
    ),
    Case(
        "peer_of_itself",
        "peer_access.cu",
        "peer-access",
        fixed("cudaDeviceCanAccessPeer"),
        one_gpu=True,
        runtimes=RUNTIMES_12_AND_13,
    ),
    Case(
        "peer_out_of_reach",
        "peer_access.cu",
        "peer-access",
        fixed("cudaDeviceCanAccessPeer"),
        targets="sm_70",
        runtimes=(STATIC_12,),
        variables={"SIM_GPUS": TWO_GPUS},
    ),
    Case(
        "fork_after_init",
        "fork_after_init.cu",
        "fork-after-init",
        fixed("no CUDA call before"),
        runtimes=EVERY_RUNTIME,
    ),
    *[
        hidden(name, value)
        for name, value in [
            ("too_high", 3),
            ("word", "gpu0"),
            ("quoted", '"0"'),
            ("twice", "0,0"),
            ("uuid", "GPU-1234"),
        ]
    ],
    scenario(
        "shortages.cu",
        "variable_set_too_late",
        "no-device",
        "set it before CUDA starts",
        variables={"CUDA_VISIBLE_DEVICES": ""},
        runtimes=(STATIC_13, SHARED_13),
    ),
    *[
        Case(
            f"denied_{node}",
            "start_cuda.cu",
            diagnosis,
            machine=HEALTHY,
            fixes=(Fix("read and write access", variables={"STAGED_DENIED": None}),),
            variables={"STAGED_DENIED": f"/dev/{node}"},
            says=f"/dev/{node} cannot be opened: Permission denied",
        )
        for node, diagnosis in [("nvidiactl", "no-device"), ("nvidia-uvm", "device-unavailable")]
    ],
    on("no_gpu_at_all", "no-device", Staged(gpus=0, module=None, nodes=()), "login node"),
    on("module_not_loaded", "no-device", Staged(module=None, nodes=()), "modprobe nvidia"),
    on(
        "container_without_gpus",
        "no-device",
        Staged(nodes=(), container=".dockerenv"),
        "--gpus all",
    ),
    on(
        "apptainer_without_gpus",
        "no-device",
        Staged(nodes=("nvidiactl",), container=".singularity.d"),
        "--nv",
    ),
    # The variable looks like the cause, but is not.
    on(
        "uvm_missing",
        "device-unavailable",
        Staged(nodes=("nvidiactl", "nvidia0")),
        "nvidia-modprobe -c 0 -u",
        variables={"CUDA_VISIBLE_DEVICES": 0},
    ),
    refused("no_device_for_no_reason", "no-device", SIM_INIT=100),
    refused("unknown_error_for_no_reason", "unexplained", SIM_INIT=999),
    refused("fabric_manager", "device-unavailable", Staged(switches=4), SIM_INIT=802),
    refused(
        "exclusive_mode", "device-unavailable", SIM_CONTEXT=46, SIM_COMPUTE_MODE=3, SIM_OTHERS=900
    ),
]

PROFILERS = [
    Case(
        "profiler_slot_taken",
        "profiler.c",
        "profiler-denied",
        arguments=("--twice",),
        fixes=(Fix("cuptiUnsubscribe", arguments=("--twice", "--fixed")),),
    ),
    profiling("profiler_root_in_container", Staged(restricted=True, container=".dockerenv")),
    profiling(
        "profiler_in_user_namespace", Staged(restricted=True, capable=True, user_namespace=True)
    ),
    profiling("profiler_denied_for_no_reason", Staged(capable=True)),
    profiling("profiler_on_virtual_gpu", HEALTHY, 40),
]

CASES = [*DEVICES, *PROFILERS]
