"""A pytest plug-in that does nothing outside `gpushim run`.

It tells `run` whether each test passed, and adds `run`'s answer to the report of one that failed.
"""

from __future__ import annotations

import ctypes
import json
import os
from collections.abc import Generator
from typing import Any

import pytest


class Findings:
    def __init__(self, shim: ctypes.CDLL) -> None:
        self.test_started = shim.gpushim_test_started
        self.test_ended = shim.gpushim_test_ended
        self.test_ended.restype = ctypes.c_char_p

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self) -> None:
        self.test_started()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, None]:
        """Also called for each subtest."""
        report = (yield).get_result()
        if report.when == "setup" and report.passed:
            return  # its findings may yet fail the test
        answer = self.test_ended(os.fsencode(item.nodeid), not report.failed)
        text = json.loads(answer)["text"].rstrip() if answer else ""
        if not report.failed or not text:
            return
        # Only what is in `longrepr` reaches JUnit XML.
        if hasattr(report.longrepr, "addsection"):
            report.longrepr.addsection("gpushim", text)
        else:
            report.longrepr = f"{report.longrepr}\n{text}"


def pytest_configure(config: pytest.Config) -> None:
    if "GPUSHIM_RUN" in os.environ and hasattr(shim := ctypes.CDLL(None), "gpushim_test_started"):
        config.pluginmanager.register(Findings(shim))
