"""PyTorch on a real GPU, in an enabled environment and with no wrapper."""

import json

import pytest
from harness import environments
from harness.frameworks import line_marked, script
from harness.notebooks import kernel
from test_servers import await_true
from test_status import status_once

pytestmark = pytest.mark.real_gpu


def test_fault_is_reported_and_status_is_answered(machine):
    if machine.only_build:
        pytest.skip("only building")
    path = script("torch_server")[-1]
    venv = environments.enabled_with_own_packages(machine)
    log, request = machine.folder / "server.log", machine.folder / "request"
    bare = {"LD_PRELOAD": None, "GPUSHIM_JSON": None}
    with (
        open(log, "w") as stderr,
        machine.in_background(venv.python, path, stderr=stderr, **bare) as server,
    ):
        await_true(lambda: request.exists() or server.poll() is not None, seconds=400)
        assert "gpushim" not in log.read_text()
        assert server.poll() is None, log.read_text()
        idle = status_once(
            machine, lambda run: line_marked(path, "waits") in run.stdout, server.pid
        )
        request.write_text("1000\n")
        await_true(lambda: "request failed" in log.read_text())
        poisoned = machine.gpushim("status", "--json", server.pid)
    report = log.read_text().partition("request failed")[0]
    print(idle.stdout, report[report.find("gpushim: ") :], poisoned.stdout)
    assert report.count("gpushim: error[device-fault]") == 1
    assert line_marked(path, "faults") in report
    assert (idle.status, poisoned.status) == (0, 1)
    assert [each["health"] for each in json.loads(poisoned.stdout)["processes"]] == ["poisoned"]


def test_fault_is_reported_in_its_notebook_cell(machine):
    script("torch_server")
    with kernel(machine, "import torch; table = torch.nn.Embedding(1000, 64).cuda()") as run_cell:
        looks_up = 'rows = table(torch.tensor([{}], device="cuda"))\nrows.sum().item();'
        assert run_cell(looks_up.format(999)) == ""
        shown = run_cell(looks_up.format(1000))
    print(shown)
    assert (shown.count("error[device-fault]"), "is In[3], line 1" in shown) == (1, True)
