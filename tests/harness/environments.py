"""Python environments for `gpushim enable`."""

import os
import shutil
import site
import subprocess
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Environment:
    prefix: Path

    @property
    def python(self):
        return self.prefix / "bin/python"

    @property
    def site(self):
        return next(self.prefix.glob("lib/python*/site-packages"))

    def files(self):
        return {
            path: path.read_bytes() if path.is_file() and not path.is_symlink() else None
            for path in self.prefix.rglob("*")
        }


def create(prefix, *options, python=sys.executable):
    subprocess.run([python, "-m", "venv", "--without-pip", *options, prefix], check=True)
    return Environment(prefix)


def enabled(machine, *options, python=sys.executable):
    environment = create(machine.folder / "venv", *options, python=python)
    run = machine.gpushim("enable", "--python", environment.prefix)
    assert run.status == 0, run.stderr
    return environment


def enabled_with_own_packages(machine):
    """It also has the packages of the Python that runs the tests, which may itself be a venv."""
    environment = enabled(machine, "--system-site-packages")
    lines = (f"import site; site.addsitedir({each!r})\n" for each in site.getsitepackages())
    (environment.site / "tests.pth").write_text("".join(lines))
    return environment


def linked_copy(prefix, packages):
    """Has this Python's packages as links. Files can be deleted from those in `packages`."""
    environment = create(prefix)
    for path in Path(sysconfig.get_path("platlib")).iterdir():
        if path.name in packages:
            shutil.copytree(path, environment.site / path.name, copy_function=os.symlink)
        else:
            (environment.site / path.name).symlink_to(path)
    return environment
