"""`gpushim enable` puts this in site-packages. It shows each report in the cell that caused it.

PYTEST_DONT_REWRITE, since pytest takes each of the wheel's files for part of its plug-in.
"""

from __future__ import annotations

import contextlib
import ctypes
import fcntl
import linecache
import re
import sys
import termios
import time
from typing import Any

PATIENCE_SECONDS = 2


def let_kernel_forward_stderr() -> None:
    """A thread of ipykernel reads descriptor 2, and what it reads late goes to the next cell."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    try:
        while any(fcntl.ioctl(2, termios.FIONREAD, bytes(4))) and time.monotonic() < deadline:
            time.sleep(0.005)
    except OSError:
        return  # the cell has put something else there
    time.sleep(0.05)  # for the piece that it has just read


class Kernel:
    """Also a finder of no module: at each import it looks whether IPython's shell exists yet."""

    def __init__(self, shim: ctypes.CDLL) -> None:
        self.shell: Any = None
        self.cell_ended = shim.gpushim_cell_ended
        self.cell_ended.restype = ctypes.c_char_p
        self.started = shim.gpushim_kernel_started
        self.first_stderr = -1

    def find_spec(self, name: str, *arguments: object, **more: object) -> None:
        # No sooner, since a command line may only look like a kernel's.
        if name == "ipykernel" and self.first_stderr < 0:
            with contextlib.suppress(OSError):
                self.first_stderr = fcntl.fcntl(2, fcntl.F_DUPFD_CLOEXEC, 3)
        shells = getattr(sys.modules.get("ipykernel.zmqshell"), "ZMQInteractiveShell", None)
        shell: Any = getattr(shells, "_instance", None)
        if self.shell is None and hasattr(getattr(shell, "events", None), "register"):
            self.shell = shell
            # A new list, since the import is going through the old one.
            sys.meta_path = [finder for finder in sys.meta_path if finder is not self]
            shell.events.register("post_run_cell", self.after_cell)
            self.started(self.first_stderr)

    def cells_in(self, reports: str) -> str:
        """A report names a cell by a file that does not exist."""
        files = {name.rpartition("/")[2]: name for name in list(linecache.cache)}
        name_of = getattr(self.shell.compile, "format_code_name", lambda file: None)
        return "".join(
            f"gpushim: {file}:{line} is {cell[1]}, line {line}\n"
            for file, line in dict.fromkeys(re.findall(r"\b(\d+\.py):(\d+)", reports))
            for cell in [name_of(files.get(file))]
            if cell
        )

    def after_cell(self, result: object) -> None:
        is_forwarded = getattr(sys.stderr, "watch_fd_thread", None) is not None
        answer = self.cell_ended(not getattr(result, "success", True), is_forwarded)
        reports = (answer or b"").decode(errors="replace")
        shown, _, missing = reports.partition("\f")
        if shown:
            let_kernel_forward_stderr()
        if reports:
            sys.stderr.write(missing + self.cells_in(reports))
            sys.stderr.flush()


def wait_for_shell() -> None:
    shim = ctypes.CDLL(None)
    if hasattr(shim, "gpushim_cell_ended"):
        sys.meta_path.insert(0, Kernel(shim))
