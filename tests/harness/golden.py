"""Compares reports with tests/golden/. One file serves the simulated driver and the real one."""

import re
import socket

from .places import DEPS, IMAGES, ROOT, SIMULATED

SIZE = r"\d+(\.\d\d)? (bytes?|[KMGTPE]iB)"
VARYING = [
    (r"NVIDIA H[12]00[^,)\n]*", "NVIDIA H100"),
    (r"PCI [0-9A-Fa-f]+:[0-9A-Fa-f:.]+", "PCI <id>"),
    (r"GPU-[0-9a-f-]{36}", "<uuid>"),
    (rf"\bon {re.escape(socket.gethostname())}\b", "on <host>"),
    (r"\d{3}\.\d+(\.\d+)?, which ", ""),
    (r"of driver \d{3}\.\d+(\.\d+)?", "of this driver"),
    (r"\+0x[0-9a-f]+( \+0x[0-9a-f]+)*", "+<offset>"),
    (r"(thread +)\d+", r"\1<id>"),
    (r"(?m)^(  memory +)" + SIZE + " free of " + SIZE, r"\1<size> free of <size>"),
    (r"(process|-batch -p) \d+", r"\1 <id>"),
    (r"= 0x[0-9a-f]{8,}", "= <address>"),
    (r"(?m)^(  address +(in the page at )?)0x\w{8,}", r"\1<address>"),
    (r"(?m)^.*\] Assertion .* failed.\n", ""),
    # With many tests at once, it can miss the shim's deadline.
    (r"NVML did not respond", "no sign of a hardware error"),
    (r"is \d+ times all", "is <many> times all"),
]

# What a real GPU shows now and then, while many tests share it.
ON_A_BUSY_GPU = [
    # An assert's Xid follows its error, and can miss the shim's deadline.
    (r"(device-side assert\)\n  health +)(?=no sign)", r"\1Xid 43; "),
    # A thread's heap can take a freed block's place. test_faults.py stages that.
    (r"(?m)^  maybe +a pointer to ordinary host memory, which has since been mapped there\n", ""),
]

DURATIONS = [(r"\d+(\.\d)? s\b", "<time>")]


def normalize(text, folder, more=()):
    text = text.replace(f"{folder}/", "").replace(f"{IMAGES}/", "").replace(f"{SIMULATED}/", "")
    text = text.replace(f"{DEPS}/", "")
    for pattern, replacement in [*VARYING, *more]:
        text = re.sub(pattern, replacement, text)
    return text


def compare(name, text, update):
    path = ROOT / "tests/golden" / f"{name}.txt"
    if update:
        path.write_text(text)
    assert text == path.read_text(), f"to accept this into {path.name}: make golden"
