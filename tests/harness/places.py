import os
import platform
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("BUILD", "build")
# The directory of the library and the command under test.
PRODUCT = ROOT / (os.environ.get("PRODUCT") or BUILD)
DEPS = ROOT / ".deps"
IMAGES = ROOT / "tests/images"
SIMULATED = BUILD / "simulated"
SHIM = PRODUCT / "libgpushim.so"
COMMAND = PRODUCT / "gpushim"
# What only a fetched toolkit can make. With this, the tests run on a machine with no network.
KIT = BUILD / "kit"

# Held by a test that needs the whole GPU.
GPU_LOCK = BUILD / "gpu.lock"

CPU = os.environ.get("EMULATE") or platform.machine()
EMULATOR = [f"qemu-{CPU}", "-L", f"/usr/{CPU}-linux-gnu"] if os.environ.get("EMULATE") else []
CC, CXX, STRIP = (
    f"{CPU}-linux-gnu-{tool}" if EMULATOR else tool for tool in ("gcc", "g++", "strip")
)
# Set by --quick, which has only the ordinary build and CUDA 13.0.
QUICK = False
# Set by conftest.py: holds the directories of all tests in this run, whichever worker has them.
shared_directory = None
