import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("BUILD", "build")
DEPS = ROOT / ".deps"
IMAGES = ROOT / "tests/images"
SIMULATED = BUILD / "simulated"
SHIM = BUILD / "libgpushim.so"
COMMAND = BUILD / "gpushim"
# What only a fetched toolkit can make. With this, the tests run on a machine with no network.
KIT = BUILD / "kit"
CC = "gcc"
EMULATOR = None
