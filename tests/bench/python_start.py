"""The start of a Python that never uses CUDA, with and without `gpushim enable`."""

import statistics
import subprocess
import sys
import tempfile
import time

ROUNDS = 201


def milliseconds(python):
    start = time.perf_counter()
    subprocess.run([python, "-c", "pass"], check=True)
    return 1000 * (time.perf_counter() - start)


def measure(command, base=sys.executable):
    with tempfile.TemporaryDirectory() as directory:
        for name in ("plain", "enabled"):
            subprocess.run([base, "-m", "venv", "--without-pip", f"{directory}/{name}"], check=True)
        plain, enabled = (f"{directory}/{name}/bin/python" for name in ("plain", "enabled"))
        subprocess.run([command, "enable", "--python", enabled], check=True, capture_output=True)
        pairs = [(milliseconds(plain), milliseconds(enabled)) for _ in range(ROUNDS)]
    low, middle, high = statistics.quantiles(after - before for before, after in pairs)
    print(
        f"  python -c pass: {statistics.median(before for before, _ in pairs):.1f} ms,",
        f"enabled {middle:+.1f} ms (quartiles {low:+.1f} and {high:+.1f})",
    )
