"""Whose fault it is, the program's or the GPU's, and faults that no call returns."""

import json
import signal
import socket

import pytest


def fault_of(machine, **variables):
    run = machine.run_unharmed(machine.build("needs_jit.cu"), KERNEL_MODULE=1, **variables)
    print(run.stderr)
    (finding,) = run.findings
    return finding


@pytest.mark.parametrize(
    ("variables", "action"),
    [
        ({"SIM_FAULT": 719, "SIM_XID": 48}, "reset-gpu"),
        ({"SIM_FAULT": 700, "SIM_XID": 119}, "reset-gpu"),
        ({"SIM_FAULT": 226, "SIM_XID": 94}, "restart"),
        ({"SIM_FAULT": 226, "SIM_XID": 94, "SIM_RECOVERY": 1}, "reset-gpu"),
        ({"SIM_FAULT": 999, "SIM_XID": 79}, "reboot-node"),
        ({"SIM_FAULT": 999, "SIM_NVML": "lost"}, "reboot-node"),
        ({"SIM_FAULT": 719, "SIM_XID": 45, "SIM_RECOVERY": 2}, "reboot-node"),
        ({"SIM_FAULT": 719, "SIM_ECC": 2}, "reset-gpu"),
        ({"SIM_FAULT": 220}, "reset-gpu"),
        ({"SIM_FAULT": 719, "SIM_XID": 95, "SIM_NVML": "hangs"}, "reset-gpu"),
    ],
    ids=str,
)
def test_hardware_is_named_and_no_kernel_is(machine, variables, action):
    finding = fault_of(machine, **variables)
    assert (finding["diagnosis"], finding["action"]) == ("hardware-fault", action)
    assert finding.get("xid") == variables.get("SIM_XID")
    assert not {"suspects", "kernel"} & set(finding)
    for name in (socket.gethostname(), finding["gpu"]["pci"]):
        assert name in finding["text"]


@pytest.mark.parametrize(
    ("variables", "row"),
    [
        ({"SIM_XID": 31}, "Xid 31; no sign of a hardware error"),
        ({"SIM_XID": 31, "SIM_ECC": 1}, "Xid 31; this GPU has had 1 uncorrectable memory error"),
        ({"SIM_XID": 13, "SIM_NVML": "hangs"}, "Xid 13; NVML did not respond"),
        ({"SIM_XID": 200}, "Xid 200, which gpushim does not recognize"),
    ],
    ids=str,
)
def test_programs_fault_keeps_its_suspects(machine, variables, row):
    finding = fault_of(machine, SIM_FAULT=700, **variables)
    assert (finding["diagnosis"], finding["xid"]) == ("device-fault", variables["SIM_XID"])
    assert finding["suspects"] and "action" not in finding
    assert row in finding["text"]


@pytest.mark.native
def test_watcher_reports_a_gpu_that_fails_no_call(machine):
    command = machine.build("unseen_faults.cu"), "is_killed"
    run = machine.gpushim("run", "--json=job.jsonl", "--", *command, KERNEL_MODULE=1, SIM_XID=79)
    assert (run.status, "fell off the bus (Xid 79)" in run.stderr) == (-signal.SIGKILL, True)
    (cause,) = json.loads(machine.gpushim("report", "--json", "job.jsonl").stdout)["causes"]
    assert (cause["xid"], cause["action"], cause["host"]) == (
        79,
        "reboot-node",
        socket.gethostname(),
    )


@pytest.mark.native
def test_summary_leads_with_the_first_gpu_that_failed(machine):
    program = machine.build("needs_jit.cu")
    script = "RANK=0 SIM_FAULT=719 $0; RANK=1 SIM_FAULT=719 SIM_XID=74 $0; RANK=2 SIM_FAULT=700 $0"
    run = machine.gpushim("run", "--", "sh", "-c", script, program, KERNEL_MODULE=1)
    summary = run.stderr.partition(" of CUDA failure")[2]
    assert summary.index("[hardware-fault]") < summary.index("[device-fault]")


@pytest.mark.any_driver
@pytest.mark.native
@pytest.mark.parametrize("ending", ["returns", "resets", "leaves_at_once", "waits_late"])
def test_fault_that_nobody_waited_for_fails_the_gate(machine, ending):
    command = machine.build("unseen_faults.cu"), ending
    run = machine.run_unharmed(*command, KERNEL_MODULE=1)
    print(run.stderr)
    (finding,) = run.findings
    assert (run.status, finding["xid"], "store_unawaited" in finding["kernel"]) == (0, 31, True)
    assert ("no call had returned" in finding["text"]) == (ending != "waits_late")
    gate = "run", "--fail-on-finding", "--", *command
    assert machine.gpushim(*gate, KERNEL_MODULE=1).status == 1
    fixed = machine.gpushim(*gate, "--fixed", KERNEL_MODULE=1)
    assert (fixed.status, fixed.stderr) == (0, "")


@pytest.mark.native
@pytest.mark.parametrize(
    ("variables", "status", "words"),
    [
        ({}, 0, "no sign of a hardware error"),
        ({"SIM_ECC": 3}, 0, "has had 3 uncorrectable memory errors"),
        ({"SIM_NVML": "hangs"}, 0, "NVML did not respond"),
        ({"SIM_RECOVERY": 1}, 1, "error[hardware-fault]"),
    ],
    ids=str,
)
def test_doctor_shows_health(machine, variables, status, words):
    run = machine.gpushim("doctor", **variables)
    assert (run.status, words in run.stdout) == (status, True), run.stdout
