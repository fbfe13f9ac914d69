"""Ways in which other interposers broke their users' programs. Each compares a bare run with a
preloaded one."""

import re
import shutil
import subprocess

import pytest
from harness.places import BUILD, CPU, SHIM, SIMULATED
from harness.toolkits import soname

DRIVER = SIMULATED / "libcuda.so.1"


@pytest.fixture
def lookups(machine):
    return machine.compile("lookups.c", "-fPIC")


def runtime_library(major):
    return SIMULATED / f"runtime-{major}" / soname(major)


def runtime_user(machine, major):
    library = runtime_library(major)
    flags = [f"-DRUNTIME={major}", library, f"-Wl,-rpath,{library.parent}"]
    return machine.compile("uses_runtime.c", *flags, name=f"libuses{major}.so")


@pytest.mark.parametrize(
    "shim",
    [SHIM, pytest.param(BUILD / "unoptimized/libgpushim.so", marks=pytest.mark.thorough)],
    ids=["O2", "O0"],
)
def test_plug_in_keeps_its_scope_and_its_runpath(machine, lookups, shim):
    machine.compile("namesakes.c", name="plug-ins/libbeside.so")
    other = machine.compile("namesakes.c", name="libnamesakes.so")
    plug_in = machine.compile("scopes.c", other, "-Wl,-rpath,$ORIGIN", name="plug-ins/libscopes.so")
    run = machine.run_silent(lookups, "local", plug_in, SHIM=shim)
    assert run.stdout.startswith("next 42, default 1\nnext 42, default 42\nbeside it: found\n")
    assert "gave 42" in run.stdout


def test_other_libraries_names_are_untouched(machine, lookups):
    library = machine.compile("namesakes.c", name="libnamesakes.so")
    assert machine.run_silent(lookups, "other_names", library).stdout.count("libnamesakes.so") == 5


def test_driver_that_forwards_and_comes_back_into_dlsym(machine, lookups):
    machine.compile("outer_driver.c", "-Wl,-soname,libcuda.so.1", name="wsl/libcuda.so.1")
    inner = DRIVER.read_bytes().replace(b"libcuda.so.1", b"libcuda.so.X")
    (machine.folder / "wsl/libcuda-inner.so").write_bytes(inner)
    run = machine.run_unharmed(lookups, "errors", LIBRARIES_FIRST="wsl")
    assert (run.status, [finding["code"] for finding in run.findings]) == (0, [201])


@pytest.mark.any_driver
def test_errno_and_dlerror_are_as_in_a_bare_run(machine, lookups):
    run = machine.run_unharmed(lookups, "errors")
    assert "after a failed call: errno" in run.stdout
    assert run.diagnoses == ["no-context"]


def test_message_that_dlerror_gave_outlives_a_finding(machine, lookups):
    run = machine.run_unharmed(lookups, "fetched_error")
    assert (run.stdout[:12], run.diagnoses) == ("libabsent.so", ["no-context"])


def test_library_needs_only_public_glibc():
    dynamic = subprocess.check_output(["readelf", "-dV", SHIM], text=True)
    needed = set(re.findall(r"Shared library: \[(.*?)\]", dynamic))
    assert {"libc.so.6"} <= needed <= {"libc.so.6", "libdl.so.2", "libpthread.so.0"}
    assert "GLIBC_PRIVATE" not in dynamic


def test_library_exports_only_what_it_must():
    symbols = subprocess.check_output(["readelf", "-W", "--dyn-syms", SHIM], text=True)
    names = re.findall(r"FUNC +\w+ +DEFAULT +\d+ (\S+)", symbols)
    others = {name for name in names if not re.fullmatch(r"(_*cu\w+|dlsym)@[^@]+", name)}
    assert others == {
        "dlsym",
        "dlopen",
        "dlerror",
        "setenv",
        "ioctl",
        "vfprintf",
        "vprintf",
        "__vfprintf_chk",
        "_exit",
        "_Exit",
        "abort",
        "__assert_fail",
        "sigaction",
        "signal",
        "__sysv_signal",
        "sigset",
        "bsd_signal",
        "ssignal",
        "sysv_signal",
        "gpushim_cell_ended",
        "gpushim_kernel_started",
        "gpushim_test_ended",
        "gpushim_test_started",
        "__asan_default_options",
    }
    assert len(names) > 1500


@pytest.mark.native
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("sanitizer", ["address", "thread", "undefined"])
@pytest.mark.thorough
def test_sanitized_programs_run(machine, compiler, sanitizer):
    program = machine.compile("lookups.c", "-fPIC", f"-fsanitize={sanitizer}", compiler=compiler)
    run = machine.run_unharmed("setarch", "-R", program, "by_entry_point_lookup")
    assert (run.status, run.diagnoses) == (0, ["no-context"])


def test_deep_binding_is_unharmed_though_unseen(machine, lookups):
    run = machine.run_silent(lookups, "deep", runtime_user(machine, 13))
    assert "gave 13101" in run.stdout


@pytest.mark.any_driver
@pytest.mark.parametrize("route", ["by_dlsym", "by_entry_point_lookup", "local", "global"])
def test_failure_is_seen_by_every_route_as_the_first_call(machine, lookups, route):
    plug_in = machine.compile("uses_driver.c", DRIVER, name="libuses.so")
    (finding,) = machine.run_unharmed(lookups, route, plug_in).findings
    assert (finding["call"], finding["code"]) == ("cuMemAlloc", 3)


def test_unknown_functions_pass_and_absent_ones_stay_absent(machine, lookups):
    run = machine.run_silent(lookups, "unknown_and_absent")
    assert run.stdout == "libcuda.so.1 libcuda.so.1\nnothing nothing\ndone\n"


@pytest.mark.parametrize("scope", ["local", "global"])
def test_each_caller_reaches_its_own_runtime(machine, lookups, scope):
    users = [runtime_user(machine, major) for major in (12, 13, 11)]
    run = machine.run_unharmed(lookups, scope, *users, users[0])
    assert re.findall(r"gave (\d+)", run.stdout) == ["12101", "13101", "11101", "12101"]
    assert {finding["call"] for finding in run.findings} == {"cudaSetDevice"}


def test_runtime_function_from_dlsym_is_seen(machine, lookups):
    (finding,) = machine.run_unharmed(lookups, "by_dlsym_in_runtime", runtime_library(13)).findings
    assert (finding["call"], finding["code"]) == ("cudaSetDevice", 101)


def test_cuda_does_not_look_present(machine, lookups):
    run = machine.run_silent(lookups, "probe_for_cuda")
    assert run.stdout == "nothing nothing nothing\nnothing nothing\ndone\n"


@pytest.mark.native
def test_shell_starts_with_no_cuda_present(machine):
    run = machine.run_silent("/bin/sh", "-c", "/bin/true && echo up", LD_LIBRARY_PATH=None)
    assert (run.stdout, run.stderr) == ("up\n", "")


def test_call_from_a_constructor_that_runs_before_the_shims(machine, lookups):
    early = machine.compile("uses_driver.c", "-DIN_CONSTRUCTOR", DRIVER, name="libearly.so")
    run = machine.run_unharmed(lookups, "local", ALSO_PRELOAD=early, GPUSHIM_LEVEL="all")
    assert run.diagnoses == ["no-context"]
    assert run.stderr.index("error[") < run.stderr.index("is loaded")


def test_copy_under_another_name_works(machine, lookups):
    copy = shutil.copy(SHIM, machine.folder / "renamed.so")
    assert machine.run_unharmed(lookups, "by_dlsym", SHIM=copy).diagnoses == ["no-context"]


def test_stack_is_walked_through_protected_branches(machine):
    protection = "-mbranch-protection=standard" if CPU == "aarch64" else "-fcf-protection"
    program = machine.compile("lookups.c", "-fPIC", protection)
    plug_in = machine.compile("uses_driver.c", DRIVER, protection, name="libuses.so")
    (finding,) = machine.run_unharmed(program, "local", plug_in).findings
    assert [frame["function"] for frame in finding["stack"]].index("main") >= 2


@pytest.mark.any_driver
def test_ioctl_and_vfprintf_pass_through(machine):
    assert (
        "3 bytes, 1.5 Numerical" in machine.run_silent(machine.compile("passes_through.c")).stdout
    )
