"""alone.py LOCK SCRIPT [ARGUMENT]...: does the script's imports, then waits for the whole GPU."""

import ast
import fcntl
import os
import runpy
import subprocess
import sys
import time
from pathlib import Path


def take_gpu(lock):
    """The last holder's memory is freed a while after its lock."""
    fcntl.flock(lock, fcntl.LOCK_EX)
    query = ["nvidia-smi", "--id=0", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]
    deadline = time.monotonic() + 5
    before = None
    while time.monotonic() < deadline:
        used = int(subprocess.check_output(query))
        if used == before and used <= 2048:
            return
        before = used
        time.sleep(0.05)


if __name__ == "__main__":
    _, path, *sys.argv = sys.argv
    for statement in ast.parse(Path(sys.argv[0]).read_text()).body:
        if isinstance(statement, ast.Import | ast.ImportFrom):
            exec(ast.unparse(statement), {})
    take_gpu(os.open(path, os.O_RDONLY | os.O_CREAT))
    runpy.run_path(sys.argv[0], run_name="__main__")
