"""gpushim enable and gpushim disable."""

import importlib.util
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest
from harness import environments, toolkits
from harness.places import COMMAND, DEPS, ROOT, SHIM
from test_status import status_once

pytestmark = pytest.mark.native

IS_WATCHED = "print('/libgpushim.so' in open('/proc/self/maps', errors='replace').read())"
FAILS = "import ctypes; ctypes.CDLL('libcuda.so.1').cuMemAlloc_v2(None, 8)"
DESCRIBES = """import os, signal, sys
from pathlib import Path
print(sys.argv, sys.flags, sys.executable, sys.path, sys.warnoptions, sys._xoptions)
print(list(os.environb.items()), os.getppid(), sorted(os.listdir("/proc/self/fd")))
print([Path("/proc/self", name).read_bytes() for name in ("comm", "cmdline")])
print([signal.getsignal(each) for each in range(1, 32)], sys.stdin and sys.stdin.read())
print(b"/libgpushim.so" in Path("/proc/self/maps").read_bytes(), file=sys.stderr)
sys.exit(7)
"""


@pytest.fixture
def venv(machine):
    return environments.enabled(machine)


def python(machine, environment, *arguments, **more):
    return machine.run(environment.python, *arguments, preload=False, **more)


def is_watched(machine, environment, **more):
    run = python(machine, environment, "-c", IS_WATCHED, **more)
    assert (run.status, run.stderr) == (0, "")
    return {"True\n": True, "False\n": False}[run.stdout]


def enable_from_copy(machine, directory):
    """Gives the environment, and the copy of the library."""
    environment = environments.create(machine.folder / "the venv")
    (machine.folder / directory).mkdir()
    command, library = (shutil.copy(each, machine.folder / directory) for each in (COMMAND, SHIM))
    run = machine.run(command, "enable", "--python", environment.python, preload=False)
    assert run.status == 0, run.stderr
    return environment, Path(library)


def doctor_says(machine, environment):
    return json.loads(machine.gpushim("doctor", "--json", "--python", environment.prefix).stdout)[
        "enabled"
    ]


@pytest.mark.parametrize(
    "version",
    [None, *(pytest.param(each, marks=pytest.mark.thorough) for each in ("3.9", "3.13", "3.14"))],
)
def test_enable_reports_at_once_and_disable_leaves_nothing(machine, version):
    base = toolkits.fetch(f"python-{version}") / "bin/python" if version else sys.executable
    venv = environments.create(machine.folder / "venv", python=base)
    before = venv.files()
    assert not doctor_says(machine, venv)
    for _ in range(2):
        assert machine.gpushim("enable", PATH=venv.prefix / "bin").status == 0
    assert doctor_says(machine, venv)
    run = python(machine, venv, "-OO", "-c", FAILS + "; import os; os.kill(os.getpid(), 9)")
    assert run.stderr.count("gpushim: error[") == 1
    assert not is_watched(machine, venv, GPUSHIM_LEVEL="off")
    said = [machine.gpushim("disable", "--python", venv.python).stdout for _ in range(2)]
    assert (said[0].startswith("disabled"), said[1].endswith("was not enabled\n")) == (True, True)
    assert (venv.files(), is_watched(machine, venv)) == (before, False)


@pytest.mark.parametrize("directory", ["plain", "a b:$LIB'é\\%41"])
def test_program_sees_no_difference(machine, directory):
    venv, _ = enable_from_copy(machine, directory)
    (machine.folder / "short").symlink_to(venv.prefix)
    script = machine.folder / "describes.py"
    script.write_text(f"#!{machine.folder}/short/bin/python -u\n{DESCRIBES}")
    script.chmod(0o755)
    awkward = ["", "a b", "-c", os.fsdecode(b"\xff"), "x" * 9000, ""]
    starts = [
        ([venv.python, script, *awkward], {}),
        ([venv.python, "-I", "-bb", "-Werror", "-Xdev", "-c", DESCRIBES, *awkward], {}),
        ([venv.python, "-Esm", "describes", *awkward], {"LANG": "C", "LC_ALL": None}),
        ([venv.python, "-", "x"], {"stdin": DESCRIBES}),
        ([script], {"LD_PRELOAD": "libm.so.6"}),
        ([script], {"LD_PRELOAD": ""}),
        (["python3", script], {"PATH": venv.prefix / "bin"}),
        (["sh", "-c", "trap '' INT; exec ./describes.py <&- 5</dev/null"], {}),
    ]

    def run_all():
        return [
            machine.run(*command, preload=False, **{"stdin": "typed\n"} | more)
            for command, more in starts
        ]

    watched = run_all()
    assert doctor_says(machine, venv)
    assert machine.gpushim("disable", "--python", venv.prefix).status == 0
    for one, bare in zip(watched, run_all(), strict=True):
        assert (one.status, one.stdout, one.stderr, bare.stderr) == (
            7,
            bare.stdout,
            "True\n",
            "False\n",
        )


def test_argument_that_looks_like_a_kernels_file_opens_nothing(machine, venv):
    lists = "import os; print(os.listdir('/proc/self/fd'))"
    runs = [python(machine, venv, "-c", lists, name) for name in ("a.json", "a/kernel-gemm.json")]
    assert runs[0].stdout == runs[1].stdout != ""


def test_report_from_a_library_whose_path_has_a_space(machine):
    venv, _ = enable_from_copy(machine, "a b")
    (machine.folder / "train.py").write_text(FAILS)
    stderr = python(machine, venv, "train.py").stderr
    assert ("train.py:1" in stderr, "libgpushim" in stderr) == (True, False)


@pytest.mark.parametrize("method", ["spawn", "forkserver", "fork"])
def test_workers_are_watched(machine, venv, method):
    (machine.folder / "pool.py").write_text(f"""import multiprocessing
def work():
    {FAILS}
if __name__ == "__main__":
    worker = multiprocessing.get_context("{method}").Process(target=work)
    worker.start()
    worker.join()
""")
    run = python(machine, venv, "pool.py")
    assert (run.status, run.stderr.count("gpushim: error["), "pool.py:3" in run.stderr) == (
        0,
        1,
        True,
    )


@pytest.mark.parametrize("own_preload", [None, SHIM])
def test_status_is_answered(machine, venv, own_preload):
    program = "import ctypes, time\nctypes.CDLL('libcuda.so.1').cuInit(0)\ntime.sleep(100)"
    (machine.folder / "serve.py").write_text(program)
    padding = [""] * 50  # as after setproctitle
    variables = {"LD_PRELOAD": own_preload, "GPUSHIM_JSON": None}
    with machine.in_background(venv.python, "serve.py", *padding, **variables) as server:
        run = status_once(machine, lambda run: "serve.py:3" in run.stdout, server.pid, "--json")
    (process,) = json.loads(run.stdout)["processes"]
    assert (run.status, process["status"]["command"].endswith(" serve.py")) == (0, True)


def test_run_on_top_reports_once(machine, venv):
    run = machine.gpushim("run", "--", venv.python, "-c", FAILS + "; exit(1)")
    assert (run.stderr.count("error["), "1 cause" in run.stderr) == (1, True)
    assert "not all of the job" not in run.stderr


def test_other_pth_files_take_effect_once(machine, venv):
    appends = "import os; os.environ['SEEN'] = os.environ.get('SEEN', '') + 'x'\n"
    (venv.site / "!earlier.pth").write_text(appends)
    (venv.site / "__later.pth").write_text("import os; os.write(1, b'later ')\n")
    program = "import os; print(os.environ['SEEN'])"
    watched, bare = (
        python(machine, venv, "-c", program, GPUSHIM_LEVEL=level) for level in (None, "off")
    )
    assert (watched.stdout, watched.stderr) == (bare.stdout, "")


def test_running_program_never_starts_over(machine, venv):
    program = "import site, sys; print('started', flush=True); site.{}\n" + IS_WATCHED
    for option, call in [("-S", "main()"), ("-B", f"addsitedir({str(venv.site)!r})")]:
        interpreter = venv.python if option == "-S" else sys.executable
        run = machine.run(interpreter, option, "-c", program.format(call), preload=False)
        assert (run.stdout, run.stderr) == ("started\nFalse\n", "")


def test_subinterpreter_does_not_restart_its_process(machine, venv):
    if not importlib.util.find_spec("_testcapi"):
        pytest.skip("this Python has no _testcapi to make a subinterpreter with")
    pth = venv.site / "0-gpushim.pth"
    pth.rename(machine.folder / "later")
    program = f"""import os, _testcapi
print("started", flush=True)
os.rename("later", {str(pth)!r})
_testcapi.run_in_subinterp("import sys; print('gpushim_start' in sys.modules, flush=True)")"""
    run = python(machine, venv, "-c", program)
    assert (run.stdout, run.stderr) == ("started\nTrue\n", "")


@pytest.mark.parametrize("claims_to_be", ["bin/python", "bin/host"])
def test_embedding_program_never_starts_over(machine, venv, claims_to_be):
    library = Path(sysconfig.get_config_var("LIBDIR"), sysconfig.get_config_var("INSTSONAME"))
    if ".so" not in library.name or not library.exists():
        pytest.skip("this Python has no shared library to embed")
    host = machine.compile("embeds_python.c", "-ldl", name="venv/bin/host")
    program = "import sys; print('gpushim_start' in sys.modules); " + IS_WATCHED
    run = machine.run(host, library, venv.prefix / claims_to_be, "-c", program, preload=False)
    assert (run.status, run.stdout, run.stderr) == (0, "host started\nTrue\nFalse\n", "")


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can make a program of another group")
def test_setgid_python_is_refused(machine):
    venv = environments.create(machine.folder / "venv", "--copies")
    before = venv.files()
    os.chown(venv.python, 0, 65534)
    venv.python.chmod(0o2755)
    run = machine.gpushim("enable", "--python", venv.prefix)
    assert (run.status, "setuid" in run.stderr, venv.files()) == (1, True, before)


@pytest.mark.parametrize("damage", ["missing", "text", "cut", "copied anew"])
def test_changed_library_is_used_only_if_it_loads(machine, damage):
    venv, library = enable_from_copy(machine, "copy")
    whole = library.read_bytes()
    library.unlink()
    if damage != "missing":
        library.write_bytes({"text": b"text", "cut": whole[:5000], "copied anew": whole}[damage])
        os.utime(library, (0, 0))
    assert is_watched(machine, venv) == (damage == "copied anew")
    assert doctor_says(machine, venv) == (damage == "copied anew")


def test_read_only_environment(machine):
    venv = environments.create(machine.folder / "venv")
    # Without its capabilities, root is bound by the directory's mode too.
    modest = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []

    def read_only(*command):
        venv.site.chmod(0o555)
        run = machine.run(*modest, *command, preload=False)
        venv.site.chmod(0o755)
        return run

    run = read_only(COMMAND, "enable", "--python", venv.prefix)
    assert (run.status, "cannot write" in run.stderr, list(venv.site.iterdir())) == (1, True, [])
    machine.gpushim("enable", "--python", venv.prefix)
    run = read_only(COMMAND, "disable", "--python", venv.prefix)
    assert (run.status, "GPUSHIM_LEVEL=off" in run.stderr) == (1, True)
    assert read_only(venv.python, "-c", IS_WATCHED).stdout == "True\n"


def wheel_of_this_build(directory):
    """With the layout that scripts/package gives the release build."""
    info = "gpushim-1.dist-info"
    texts = {
        f"{info}/METADATA": "Metadata-Version: 2.1\nName: gpushim\nVersion: 1\n",
        f"{info}/entry_points.txt": "[pytest11]\ngpushim = pytest_gpushim\n",
        "pytest_gpushim.py": (ROOT / "scripts/pytest_gpushim.py").read_text(),
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: py3-none-any\n",
    }
    files = {
        "gpushim-1.data/scripts/gpushim": COMMAND,
        f"gpushim-1.data/data/lib/{SHIM.name}": SHIM,
    }
    with zipfile.ZipFile(directory / "gpushim-1-py3-none-any.whl", "w") as wheel:
        for name, path in files.items():
            wheel.write(path, name)
        for name, text in texts.items():
            wheel.writestr(name, text)
        listed = [*files, *texts, f"{info}/RECORD"]
        wheel.writestr(listed[-1], "".join(f"{name},,\n" for name in listed))
    return wheel.filename


def test_pytest_has_no_warning_in_an_enabled_environment(machine):
    venv = environments.create(machine.folder / "venv")
    pip = [sys.executable, "-m", "pip", "-q", "--python", venv.python, "install", "--no-index"]
    subprocess.run([*pip, wheel_of_this_build(machine.folder)], check=True)
    assert machine.run(venv.prefix / "bin/gpushim", "enable", preload=False).status == 0
    (machine.folder / "test_it.py").write_text("def test_it(): assert 1 + 1 == 2")
    packages = Path(pytest.__file__).parents[1]
    run = python(machine, venv, "-B", "-m", "pytest", "-W", "error", PYTHONPATH=packages)
    assert (run.status, run.stderr, "1 passed" in run.stdout) == (0, "", True)


@pytest.mark.parametrize("installer", ["pip", "hardlink", "symlink"])
def test_uninstalling_the_wheel_disables(machine, installer):
    venv = environments.create(machine.folder / "the venv")
    before = venv.files()
    if installer == "pip":
        pip = [sys.executable, "-m", "pip", "-q", "--python", venv.python]
        install, uninstall = [*pip, "install", "--no-index"], [*pip, "uninstall", "-y"]
    else:
        uv = [
            DEPS / "venv/bin/uv",
            "-q",
            "--offline",
            "--cache-dir",
            machine.folder / "cache",
            "pip",
        ]
        install = [*uv, "install", "--python", venv.python, "--link-mode", installer]
        uninstall = [*uv, "uninstall", "--python", venv.python]
    subprocess.run([*install, wheel_of_this_build(machine.folder)], check=True)
    installed = venv.files()
    assert not is_watched(machine, venv)
    for command in ("enable", "disable", "enable"):
        assert machine.run(venv.prefix / "bin/gpushim", command, preload=False).status == 0
        assert is_watched(machine, venv) == (command == "enable")
        assert (venv.files() == installed) == (command == "disable")
    python(machine, venv, "-O", "-c", "import gpushim_notebook")
    moved = environments.Environment(venv.prefix.rename(machine.folder / "moved"))
    assert is_watched(machine, moved)
    moved.prefix.rename(venv.prefix)
    subprocess.run([*uninstall, "gpushim"], check=True)
    assert not is_watched(machine, venv)
    left = {path.name for path in venv.files().keys() - before.keys() if not path.is_dir()}
    assert left <= {".lock"}  # uv's own


@pytest.mark.parametrize("command", ["enable", "disable"])
@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("--python=nowhere", "neither Python"),
        ("--python=/bin/true", "neither Python"),
        ("--python=", "needs a value"),
        ("venv", "use --python venv"),
    ],
)
def test_bad_argument_is_named(machine, command, argument, message):
    run = machine.gpushim(command, argument)
    assert (run.status, run.stdout, message in run.stderr) == (2, "", True)


@pytest.mark.parametrize("mode", ["RTLD_LOCAL", "RTLD_GLOBAL"])
def test_library_loaded_late_says_so_and_stays_off(machine, mode):
    user = machine.build("bad_pitch.c", name="libuser.so", flags=["-shared"])
    program = f"""import ctypes, sys
shim = sys.argv[1] and ctypes.CDLL(sys.argv[1], ctypes.{mode})
print(ctypes.CDLL({str(user)!r}).main(1, (ctypes.c_char_p * 2)(b"user")))"""
    late, bare = (
        machine.run(sys.executable, "-c", program, path, preload=False, GPUSHIM_JSON="log.jsonl")
        for path in (SHIM, "")
    )
    first, _, rest = late.stderr.partition("\n")
    assert "loaded too late" in first
    assert (late.status, late.stdout, rest, late.lines) == (1, bare.stdout, bare.stderr, [])
    copy = shutil.copy(SHIM, machine.folder / "libcopy.so")
    beside = machine.run(sys.executable, "-c", program, copy)
    assert ("too late" in beside.stderr, beside.diagnoses) == (False, ["bad-argument"])
