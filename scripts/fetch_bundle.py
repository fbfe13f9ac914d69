"""Fetches one bundle of compilers or libraries: fetch_bundle.py NAME DIRECTORY."""

import asyncio
import os
import subprocess
import sys
from pathlib import Path

import rattler


def toolkit(version: str) -> list[str]:
    return [f"cuda-version={version}", "cuda-nvcc-impl", "cuda-cudart-dev", "cuda-cudart-static"]


FROM_CONDA_FORGE = {
    "cuda-12.0": toolkit("12.0"),
    "cuda-12.2": toolkit("12.2"),
    "cuda-12.4": toolkit("12.4"),
    "cuda-13.0": toolkit("13.0"),
    "cuda-13.2": toolkit("13.2"),
    "cuobjdump-13.0": ["cuda-version=13.0", "cuda-cuobjdump"],
    "nvdisasm-13.2": ["cuda-version=13.2", "cuda-nvdisasm"],
    "python-3.9": ["python=3.9"],
    "python-3.13": ["python=3.13"],
    "python-3.14": ["python=3.14"],
    "sysroot-x86_64": ["sysroot_linux-64=2.17"],
    "sysroot-aarch64": ["sysroot_linux-aarch64=2.17"],
    "stub-12.4": ["cuda-version=12.4", "cuda-driver-dev"],
    "driver-12.9": ["cuda-compat=12.9"],
    "driver-13.2": ["cuda-compat=13.2"],
}
FROM_PYPI = {
    "headers-13.5": ["nvidia-cuda-runtime==13.5.76", "nvidia-cuda-crt==13.5.79"],
    # conda-forge has runtime 11 only inside a package of 700 MB.
    "runtime-11.8": ["nvidia-cuda-runtime-cu11==11.8.89"],
}


async def install_from_conda_forge(specs: list[str], folder: Path) -> None:
    records = await rattler.solve(
        ["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect()
    )
    if specs[0].startswith("cuda-"):
        # The rest is a host compiler and its libraries; the system's own are used instead.
        records = [r for r in records if r.name.normalized.startswith(("cuda-", "libnv"))]
    await rattler.install(records, target_prefix=folder, show_progress=False)


def main(name: str, folder: Path) -> None:
    if name in FROM_CONDA_FORGE:
        specs = FROM_CONDA_FORGE[name]
        print(f"setup: fetching from conda-forge into .deps/{name}: {' '.join(specs)}", flush=True)
        asyncio.run(install_from_conda_forge(specs, folder))
    elif name in FROM_PYPI:
        specs = FROM_PYPI[name]
        print(f"setup: fetching from PyPI into .deps/{name}: {' '.join(specs)}", flush=True)
        pip = [sys.executable, "-m", "pip", "install", "-q", "--disable-pip-version-check"]
        subprocess.run([*pip, "--upgrade", "--target", str(folder), *specs], check=True)
    else:
        sys.exit(
            f"no bundle is called {name}; there are: {', '.join(FROM_CONDA_FORGE | FROM_PYPI)}"
        )
    (folder / ".complete").touch()


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(sys.argv[1], Path(sys.argv[2]))
    # The conda client's threads sometimes crash while the interpreter shuts down.
    os._exit(0)
