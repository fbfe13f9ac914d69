"""The benchmark: run.py [PART]... Parts that this machine cannot run say so."""

import importlib.util
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import python_start
from turns import take_turns

HERE = Path(__file__).resolve().parent
BUILD = HERE.parents[1] / os.environ.get("BUILD", "build")
FOLDER = BUILD / "bench"
PRODUCT = HERE.parents[1] / (os.environ.get("PRODUCT") or BUILD)
SHIM = {"LD_PRELOAD": str(PRODUCT / "libgpushim.so")}
WATCHED = SHIM | {"GPUSHIM_JSON": "/dev/null"}  # for hangs, as under `gpushim run`
NULL = {"LD_LIBRARY_PATH": f"{BUILD}/simulated/null:{os.environ.get('LD_LIBRARY_PATH', '')}"}
CALLS = {
    "launch": "kernel launch",
    "launch_anew": "launch with a new pointer",
    "wait": "wait for an idle stream",
    "record": "event record",
    "order": "a stream's wait for an event",
    "copy": "asynchronous copy",
    "copy_back": "blocking copy",
    "query": "cuCtxGetCurrent",
    "allocate": "allocation or free",
    "create": "event creation or destruction",
    "fail": "a repeated failure",
}

CHANGING = {"fail_size": "allocations of growing size", "fail_block": "launches of a growing block"}


def run(*command, **variables):
    return subprocess.run(
        command, env=os.environ | variables, capture_output=True, text=True, check=True
    )


def figures(*command, **variables):
    lines = re.findall(r"(?m)^(\w+) (\S+) (\S+)$", run(*command, **variables).stdout)
    return {name: (float(base), float(added)) for name, base, added in lines}


def build(source, name, *flags):
    FOLDER.mkdir(exist_ok=True)
    run(
        "gcc",
        "-O2",
        "-D_GNU_SOURCE",
        "-o",
        FOLDER / name,
        *flags,
        HERE / source,
        "-ldl",
        "-lpthread",
    )
    return FOLDER / name


def wall(*command, **variables):
    start = time.perf_counter()
    subprocess.run(command, env=os.environ | variables, stdout=subprocess.DEVNULL, check=False)
    return time.perf_counter() - start


def has_gpu():
    return '"kernel_runs":true' in subprocess.getoutput(f"{PRODUCT}/gpushim doctor --json")


def wrapped_names():
    symbols = run("nm", "-D", "--defined-only", SHIM["LD_PRELOAD"]).stdout
    return set(re.findall(r" (_*cu\w+)@", symbols))


def null():
    """The shim's own nanoseconds, on a driver that does nothing."""
    calls = build("calls.c", "calls")
    plain, watched = (
        figures(calls, "101", "5000", *CALLS, **NULL, **each) for each in (SHIM, WATCHED)
    )
    for name, title in CALLS.items():
        print(f"  {title:32} {plain[name][1]:+8.1f} ns, watched {watched[name][1]:+8.1f} ns")
    # Processes share nothing, so they show what sharing the cores costs by itself.
    threads = figures(calls, "101", "100000", "threads", **NULL, **SHIM)["threads"][1]
    with ThreadPoolExecutor(16) as pool:
        processes = statistics.mean(
            pool.map(
                lambda _: figures(calls, "101", "100000", "launch", **NULL, **SHIM)["launch"][1],
                range(16),
            )
        )
    print(f"  launch in 16 threads at once {threads:+.1f} ns, in 16 processes {processes:+.1f} ns")
    bare, shim = (figures(calls, "101", "5000", "memory", **NULL, **more) for more in ({}, SHIM))
    idle, churned, full = (shim[name][0] for name in ("idle", "churned", "million"))
    print(
        f"  memory: {idle - bare['idle'][0]:.0f} KiB,",
        f"{churned - idle:+.0f} KiB after 10 million pairs,",
        f"{(full - churned) * 1024 / 1e6:.0f} bytes for each live handle",
    )
    crowds = [figures(calls, "1", "100", "crowd", **NULL, **more) for more in ({}, SHIM)]
    print(f"  each of 640 threads: {crowds[1]['crowd'][0] - crowds[0]['crowd'][0]:.1f} KiB")
    print(
        f"  creation among 1,000 live handles {shim['among_thousand'][1]:+.0f} ns,",
        f"among a million {shim['among_million'][1]:+.0f} ns",
    )


def repeats():
    """A failure whose arguments change each time: on the GPU, or else on the simulated driver."""
    calls = build("calls.c", "calls")
    driver = {} if has_gpu() else {"LD_LIBRARY_PATH": f"{BUILD}/simulated"}
    for title, more in {"": {}, ", suppressed": {"GPUSHIM_SUPPRESS": "code=*"}}.items():
        for name, (base, added) in figures(
            calls, "101", "20", *CHANGING, **driver, **SHIM, **more
        ).items():
            print(f"  {CHANGING[name] + title:40} {added:+8.0f} ns, on {base:.0f}")


def library():
    """Calls to libraries that do nothing."""
    stand_in = build("library_call.c", "libcublas.so.0", "-DLIBRARY", "-shared", "-fPIC")
    program = build("library_call.c", "library_call", "-Wl,--no-as-needed", stand_in)
    plain, watched = (figures(program, **each) for each in (SHIM, WATCHED))
    for name, title in {"call": "cuBLAS, 23 arguments", "collective": "ncclAllReduce"}.items():
        print(f"  {title:32} {plain[name][1]:+8.1f} ns, watched {watched[name][1]:+8.1f} ns")


def tensors():
    """A tensor's allocation or free, under a stand-in for PyTorch's allocator and no Python."""
    includes = [
        f"-I{HERE.parents[1]}/kernels",
        "-isystem",
        Path(shutil.which("nvcc")).parents[1] / "include",
    ]
    source, driver = "../loader/tensor_cache.c", BUILD / "simulated/libcuda.so.1"
    shared = ["-shared", "-fPIC", "-Wl,--no-as-needed", *includes]
    core = build(source, "libc10.so", "-DCORE", *shared)
    cache = build(source, "libc10_cuda.so", *shared, core, driver)
    program = build("tensors.c", "tensors", *includes, "-Wl,--no-as-needed", cache, driver)
    bare, shim = (
        figures(program, LD_LIBRARY_PATH=str(driver.parent), **more) for more in ({}, SHIM)
    )
    print(
        f"  {shim['few'][0] - bare['few'][0]:+.1f} ns; among a million live tensors",
        f"{shim['million'][0] - bare['million'][0]:+.1f} ns",
        f"and {shim['million'][1] / 1024:.0f} MiB",
    )


def start():
    """A process that never uses CUDA, against one with an empty library preloaded."""
    empty = build("/dev/null", "libempty.so", "-shared", "-xc")
    base, added = figures(build("start.c", "start"), empty, SHIM["LD_PRELOAD"])["start"]
    print(f"  {base / 1000:.0f} us, and {1 + added / base:.2f} times that with gpushim")


def gpu():
    """Nanoseconds a call on the GPU: bare, what the shim adds, and the alternatives in all."""
    if not has_gpu():
        return print("  skipped: no GPU")
    calls = build("calls.c", "calls")
    names = [name for name in CALLS if name not in ("copy_back", "fail")]
    shim = figures(calls, "2001", "100", *names, **SHIM)
    watched = figures(calls, "2001", "100", *names, **WATCHED)
    others = {"CUDA_LOG_FILE": figures(calls, "41", "100", *names, CUDA_LOG_FILE="/dev/null")}
    for title, command in {
        "CUPTI": [calls, "41", "100", "cupti"],
        "sanitizer": ["compute-sanitizer", calls, "11", "100"],
    }.items():
        try:
            others[title] = figures(*command, *names)
        except (OSError, subprocess.CalledProcessError):
            print(f"  {title} does not run here")
    print(
        f"  {'':32}{'bare':>9}{'gpushim':>18}{'watched':>9}"
        + "".join(f"{title:>15}" for title in others)
    )
    for name, (base, added) in shim.items():
        print(
            f"  {CALLS[name]:32}{base:9.0f}{added:+9.1f} {added / base:+8.1%}"
            + f"{watched[name][1]:+9.1f}"
            + "".join(f"{each[name][0]:15.0f}" for each in others.values())
        )


def torch():
    """A PyTorch step of tiny kernels, and the time from Python's start to its first kernel."""
    if not importlib.util.find_spec("torch") or not has_gpu():
        return print("  skipped: needs PyTorch and a GPU")
    command = [
        sys.executable,
        HERE / "torch_step.py",
        build("unhook.c", "libunhook.so", "-shared", "-fPIC"),
        " ".join(wrapped_names()),
    ]
    sides = run(*command, **SHIM, GPUSHIM_LEVEL="trace").stderr.split("side ")[-2:]
    bare_calls, wrapped_calls = (side.count("gpushim: trace") // 2 for side in sides)
    base, added = figures(*command, **SHIM)["step"]
    print(
        f"  step: {base / 1000:.0f} us, {added / base:+.2%}",
        f"({wrapped_calls} wrapped calls, and {bare_calls} on the bare side)",
    )

    base, added = figures(*command, **WATCHED)["step"]
    print(f"  step, watched: {added / base:+.2%}")

    first = [
        sys.executable,
        "-c",
        "import os, torch; torch.ones(1, device='cuda').item(); os._exit(0)",
    ]
    pairs = [
        {side: wall(*first, **(SHIM if side else {})) for side in (number % 2, 1 - number % 2)}
        for number in range(int(os.environ.get("STARTS", 12)))
    ]
    base = statistics.median(pair[0] for pair in pairs)
    changes = sorted((pair[1] - pair[0]) / base for pair in pairs)
    print(
        f"  start: {base:.2f} s, {statistics.median(changes):+.1%}",
        f"(middle half of {len(pairs)} pairs:",
        f"{changes[len(pairs) // 4]:+.1%} to {changes[-1 - len(pairs) // 4]:+.1%})",
    )


def print_turns(command, titles, pairs, rounds):
    results = take_turns(command, (PRODUCT / "gpushim", "run", "--"), titles, pairs, rounds)
    for name, (base, added, error) in results.items():
        print(
            f"  {titles[name]:32}{base / 1000:10.2f} us {added:+10.0f} ns",
            f"{added / base:+7.1%}, standard error {error / base:.1%}",
        )


def runtime():
    """Programs with nvcc's default static runtime."""
    if not has_gpu():
        return print("  skipped: no GPU")
    unhook = build("unhook.c", "libunhook.so", "-shared", "-fPIC")
    launches, threads = FOLDER / "static_launch", FOLDER / "thread_loop"
    run("nvcc", "-O2", "-arch=native", HERE / "static_launch.cu", unhook, "-o", launches)
    run("nvcc", "-O2", "-arch=native", HERE / "thread_loop.cu", "-o", threads)
    names = [name for name in wrapped_names() if re.match("cu[A-Z]", name)]
    plain, watched = (figures(launches, *names, **each) for each in (SHIM, WATCHED))
    for name, title in {"launch": "kernel launch", "callback": "an empty callback alone"}.items():
        base, added = plain[name]
        print(f"  {title:32}{base:9.0f}{added:+9.1f} ns, watched {watched[name][1]:+9.1f} ns")
    print_turns([threads], {"thread": "a thread, a stream and a launch"}, pairs=8, rounds=15)


def llama():
    """A 16-layer Llama from transformers, under `gpushim run`."""
    if not importlib.util.find_spec("transformers") or not has_gpu():
        return print("  skipped: needs transformers and a GPU")
    titles = {"decode": "a token at batch 1", "train": "a training step"}
    print_turns([sys.executable, HERE / "llama.py"], titles, pairs=6, rounds=12)


def exact():
    """What GPUSHIM_EXACT adds. It lasts for a process, so whole processes alternate."""
    if not importlib.util.find_spec("torch") or not has_gpu():
        return print("  skipped: needs PyTorch and a GPU")
    command = [sys.executable, HERE / "exact_work.py"]
    runs = [[figures(*command, **SHIM, GPUSHIM_EXACT=side) for side in "01"] for _ in range(3)]
    for name in runs[0][0]:
        off, on = (min(pair[side][name][0] for pair in runs) for side in (0, 1))
        print(f"  {name:20} {off:10.1f} us {on - off:+9.1f} us {on / off - 1:+7.1%}")


def peak_mebibytes(*command):
    """The kernel's own figure would include this Python's, which the child starts as."""
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    peak = 0
    while process.poll() is None:
        found = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())
        peak = int(found[1]) if found else peak
    return peak / 1024


def inspect():
    """gpushim inspect, from a warm cache."""
    command = [PRODUCT / "gpushim", "inspect", "--gpu=90", "--cuda=13.0"]
    home = Path(shutil.which("nvcc") or "/").resolve().parent.parent
    library = next(home.glob("targets/*/lib/libcublasLt.so"), None)
    if library:
        own = min(wall(*command, library) for _ in range(5))
        print(
            f"  libcublasLt, {library.stat().st_size / 1e6:.0f} MB:",
            f"{own:.3f} s, {peak_mebibytes(*command, library):.0f} MiB",
        )
    if library and shutil.which("cuobjdump"):
        other = wall("cuobjdump", "-lelf", "-lptx", library)
        print(f"  cuobjdump -lelf -lptx: {other:.1f} s, {other / own:.0f} times as long")
    if spec := importlib.util.find_spec("torch"):
        packages = Path(spec.origin).parents[1]
        seconds = min(wall(*command, packages) for _ in range(2))
        print(
            f"  a PyTorch environment of {run('du', '-sh', packages).stdout.split()[0]}:",
            f"{seconds:.2f} s",
        )


def report():
    """gpushim report, on logs in which every rank has the same finding."""
    (finding, *_) = (
        json.loads(line)
        for line in (HERE.parent / "golden/schema-1.jsonl").open()
        if '"finding"' in line
    )
    FOLDER.mkdir(exist_ok=True)
    for ranks, repeats in ((1000, 1), (10000, 1), (10000, 10)):
        with open(FOLDER / "ranks.jsonl", "w") as log:
            for rank in range(ranks):
                log.write(
                    (
                        json.dumps(
                            finding | {"rank": rank, "pid": rank, "host": f"node{rank // 8}"}
                        )
                        + "\n"
                    )
                    * repeats
                )
        command = [PRODUCT / "gpushim", "report", log.name]
        print(
            f"  {ranks} ranks, {ranks * repeats} lines:",
            f"{wall(*command):.2f} s, {peak_mebibytes(*command):.1f} MiB;",
            f"as Markdown {wall(*command, '--markdown'):.2f} s",
        )
        os.unlink(log.name)


def report_hang():
    """gpushim report, on the logs of ranks that all wait for one."""
    lines = [json.loads(line) for line in (HERE / "hung_ranks.jsonl").open()]
    FOLDER.mkdir(exist_ok=True)
    for ranks in (1000, 10000):
        with open(FOLDER / "ranks.jsonl", "w") as log:
            for rank in range(ranks):
                own = {"rank": rank, "member": rank, "size": ranks, "host": f"node{rank // 8}"}
                model = 3 if rank == 123 else 0
                log.writelines(
                    json.dumps(line | own) + "\n" for line in lines if line["rank"] == model
                )
        command = [PRODUCT / "gpushim", "report", log.name]
        print(f"  {ranks} ranks: {wall(*command):.2f} s, {peak_mebibytes(*command):.1f} MiB")
        os.unlink(log.name)


def enable():
    """The start of a Python that never uses CUDA, in an enabled environment."""
    python_start.measure(PRODUCT / "gpushim")


PARTS = {
    part.__name__: part
    for part in (
        null,
        library,
        tensors,
        repeats,
        start,
        enable,
        gpu,
        runtime,
        torch,
        llama,
        exact,
        inspect,
        report,
        report_hang,
    )
}
if unknown := set(sys.argv[1:]) - set(PARTS):
    sys.exit(f"no part is called {unknown.pop()}; there are: {' '.join(PARTS)}")
print(
    re.search(r"model name\s*: (.*)|$", Path("/proc/cpuinfo").read_text())[1],
    f"with {os.cpu_count()} cores",
)
for name in sys.argv[1:] or PARTS:
    print(f"\n{name}: {PARTS[name].__doc__}", flush=True)
    PARTS[name]()
