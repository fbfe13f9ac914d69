"""A real ipykernel in an enabled environment."""

import contextlib

import pytest

from . import environments


@contextlib.contextmanager
def kernel(machine, first_cell, *options, wrapper=()):
    """Gives a function that runs a cell, and returns what the cell shows of stderr."""
    clients = pytest.importorskip("jupyter_client")
    venv = environments.enabled_with_own_packages(machine)
    file, _ = clients.write_connection_file(
        str(machine.folder / "connection.json"),
        ip=str(machine.folder / "s"),
        transport="ipc",
        key=b"key",
    )
    client = clients.BlockingKernelClient()
    client.load_connection_file(file)

    def run_cell(code, waits=True):
        if not waits:
            return client.execute(code)
        shown = []
        client.execute_interactive(code, timeout=60, output_hook=shown.append, stop_on_error=False)
        return "".join(each["content"].get("text", "") for each in shown)

    command = *wrapper, venv.python, "-m", "ipykernel_launcher", "-f", file, *options
    bare = {"LD_PRELOAD": None, "GPUSHIM_JSON": None, "IPYTHONDIR": machine.folder}
    with (
        open(machine.folder / "server.log", "w") as log,
        machine.in_background(*command, stderr=log, **bare),
    ):
        client.start_channels(hb=False)  # a kernel that starts slowly would miss a heartbeat
        try:
            client.wait_for_ready(timeout=60)
            assert run_cell(first_cell) == ""
            yield run_cell
        finally:
            client.shutdown()
            client.stop_channels()
