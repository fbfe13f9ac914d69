"""Fixes that depend on who the reader is, and on which machine."""

from dataclasses import replace

import pytest
from harness.places import IMAGES
from harness.programs import SHARED_13
from harness.staged import Staged

V100 = "Tesla V100-SXM2-16GB"


def text_of(machine, *command, staged=None, **variables):
    staging = {"STAGED_ROOT": staged.write(machine.folder / "root")} if staged else {}
    (finding,) = machine.run(*command, **staging, **variables).findings
    print(finding["text"])
    return finding["text"]


@pytest.mark.parametrize(
    ("variables", "advice"),
    [
        ({"RANK": 3, "LOCAL_RANK": 3, "TORCHELASTIC_RUN_ID": "a"}, "--nproc-per-node=1"),
        ({"SLURM_PROCID": 3}, "more ranks on this host than GPUs"),
        ({"RANK": 3, "LOCAL_RANK": 0}, "by the local rank, 0"),
    ],
)
def test_two_ranks_are_never_put_on_one_gpu(machine, variables, advice):
    assert advice in text_of(machine, machine.build("bad_device.cu"), **variables)


def test_vendors_launch_is_not_the_readers_to_change(machine):
    program = machine.build("limits.cu", name="libtorch_cuda.so")
    text = text_of(machine, program, "grid_too_tall")
    assert ("split the input" in text, "long dimension in x" in text) == (True, False)


@pytest.mark.parametrize(
    ("gpu", "image", "advice"),
    [
        (f"{V100}:70:16000", "t124_ptx50.fatbin", "a branch from 550 to 580, the last for Volta"),
        ("NVIDIA A100:80:40000", "t124_ptx80.fatbin", "550 or newer"),
    ],
)
def test_driver_is_updated_no_further_than_its_gpu_allows(machine, gpu, image, advice):
    command = [machine.build("load_module.c"), IMAGES / image, "scale"]
    assert advice in text_of(machine, *command, SIM_GPUS=gpu, SIM_CUDA=12020)


def test_no_driver_helps_a_gpu_that_the_toolkit_has_dropped(machine):
    text = text_of(
        machine, machine.build("start_cuda.cu"), staged=Staged(model=V100), SIM_CUDA=12040
    )
    assert ("CUDA 12.x" in text, "update" in text) == (True, False)


def test_wsl_gets_its_driver_from_windows(machine):
    text = text_of(
        machine, machine.build("start_cuda.cu"), staged=Staged(nodes=("dxg",)), SIM_CUDA=12040
    )
    assert ("update the Windows driver" in text, "cuda-compat" in text) == (True, False)


@pytest.mark.parametrize(
    ("missing", "options"), [("nvidia-uvm", "-c 0 -u"), ("nvidiactl", "-c 255 -c 0")]
)
def test_each_device_node_has_its_own_command(machine, missing, options):
    staged = replace(Staged(), nodes=tuple(set(Staged().nodes) - {missing}))
    assert f"nvidia-modprobe {options}\n" in text_of(
        machine, machine.build("start_cuda.cu"), staged=staged
    )


def test_gpu_that_failed_to_start_is_not_blamed_on_the_variable(machine):
    staged = Staged(has_uuids=False)
    text = text_of(
        machine,
        machine.build("start_cuda.cu"),
        staged=staged,
        SIM_INIT=100,
        CUDA_VISIBLE_DEVICES="GPU-0000",
    )
    assert ("failed to start" in text, "unset" in text) == (True, False)


def test_slurms_choice_of_gpus_is_not_undone(machine):
    variables = {"CUDA_VISIBLE_DEVICES": "NoDevFiles", "SLURM_JOB_ID": 7}
    text = text_of(machine, machine.build("start_cuda.cu"), staged=Staged(), **variables)
    assert ("--gpus=1" in text, "unset" in text) == (True, False)


@pytest.mark.any_driver
def test_null_event_that_is_destroyed_need_not_be_created(machine):
    run = machine.run(machine.build("fates.cu", SHARED_13), "destroy_null_event")
    assert run.diagnoses == ["bad-event", "stale-error"]
    assert "only if it is not NULL" in run.findings[0]["text"]


def test_figures_of_a_mig_instance_and_of_its_parent_are_not_mixed(machine):
    variables = {"SIM_GPUS": "NVIDIA H100 MIG 1g.10gb:90:9900", "SIM_OTHERS": 9800}
    text = text_of(machine, machine.build("start_cuda.cu"), **variables)
    assert "free of" not in text


@pytest.mark.parametrize(
    ("driver", "version", "verdict"),
    [("620.70", "9.5", "runs after JIT"), ("700.1", "9.9", "cannot tell")],
)
def test_inspect_cannot_tell_past_its_table(machine, driver, version, verdict):
    (machine.folder / "new.ptx").write_text(f".version {version}\n.target sm_90\n.entry k() {{}}\n")
    run = machine.gpushim("inspect", "--gpu=90", "--driver", driver, "new.ptx")
    assert (run.status, verdict in run.stdout, "update" in run.stdout) == (0, True, False)
