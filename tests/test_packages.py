"""Each way to install it, outside the checkout. `make test-release` builds the packages first."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from harness import programs
from harness.places import BUILD, COMMAND, DEPS, IMAGES, ROOT

pytestmark = [pytest.mark.native, pytest.mark.thorough]

CPUS = ["x86_64", "aarch64"]
LINKED_IN = [
    "gcc",
    "backtrace",
    "zstd",
    "lz4",
    "iberty",
    "yajl",
    "zlib",
    "archive",
    "lzma",
    "bz2",
]
INSTALLED = {
    "bin/gpushim",
    "lib/libgpushim.so",
    "share/bash-completion/completions/gpushim",
    "share/man/man1/gpushim.1",
    "share/man/man7/libgpushim.7",
    "share/man/man7/gpushim-diagnoses.7",
    "share/man/man7/gpushim-news.7",
}


def package(pattern):
    version = subprocess.check_output([COMMAND, "--version"], text=True).split()[1]
    (found,) = (BUILD / "dist").glob(f"gpushim-{version}-{pattern}")
    return found


def unpack(cpu, folder):
    shutil.unpack_archive(package(f"*{cpu}.tar.gz"), folder)
    return next(folder.glob("gpushim-*"))


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


def assert_it_explains(machine, prefix):
    program = machine.build("wrong_arch.cu", targets="sm_80")
    command = prefix / "bin/gpushim"
    library = machine.run(command, "--print-library", preload=False).stdout.strip()
    assert library == str(prefix / "lib/libgpushim.so")
    for run in (
        machine.run(command, "run", "--", program, preload=False),
        machine.run(program, SHIM=library),
    ):
        assert "error[wrong-arch]: kernel `add_one(int*)`" in run.stderr
        assert "sum_after_adding()   wrong_arch.cu:14" in run.stderr
    assert files_in(prefix) >= INSTALLED


def test_tarball(machine):
    assert_it_explains(machine, unpack("x86_64", machine.folder))


def test_wheel(machine):
    prefix = machine.folder / "venv"
    subprocess.run([sys.executable, "-m", "venv", prefix], check=True)
    pip = [prefix / "bin/pip", "-q", "--disable-pip-version-check"]
    subprocess.run([*pip, "install", "--no-index", package("*x86_64.whl")], check=True)
    assert_it_explains(machine, prefix)
    entry = "import importlib.metadata as m\n"
    entry += "print(*m.entry_points(group='pytest11').names, *m.files('gpushim'))"
    listed = subprocess.check_output([prefix / "bin/python", "-c", entry], text=True).split()
    assert {"gpushim", "pytest_gpushim.py"} <= set(listed)
    subprocess.run([prefix / "bin/gpushim", "enable"], check=True)
    subprocess.run([*pip, "uninstall", "-y", "gpushim"], check=True)
    assert not list(prefix.rglob("*gpushim*.*"))
    assert not files_in(prefix) & INSTALLED


@pytest.mark.parametrize("mode", ["symlink", "hardlink"])
def test_wheel_installed_by_uv(machine, mode):
    prefix = machine.folder / "venv"
    uv = [DEPS / "venv/bin/uv", "-q", "--offline", "--cache-dir", machine.folder / "cache"]
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", prefix], check=True)
    install = ["pip", "install", "--python", prefix, "--link-mode", mode, package("*x86_64.whl")]
    subprocess.run([*uv, *install], check=True)
    program = machine.build("wrong_arch.cu", targets="sm_{other}")
    run = machine.run(prefix / "bin/gpushim", "run", program, preload=False)
    assert "error[wrong-arch]" in run.stderr


def test_clone_install_move_and_uninstall(machine):
    origin, clone, stage = (machine.folder / name for name in ("origin", "clone", "the stage"))
    shutil.copytree(ROOT, origin, ignore=shutil.ignore_patterns(".*", "build", BUILD.name))
    git = ["git", "-C", origin, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "all"]):
        subprocess.run([*git, *step], check=True)
    subprocess.run(["git", "clone", "-q", origin.as_uri(), clone], check=True)

    headers = subprocess.check_output([ROOT / "scripts/setup", "headers"], text=True).strip()
    make = ["make", "-sC", clone, f"CUDA_INCLUDE={headers}", "PREFIX=/opt/x", f"DESTDIR={stage}"]
    plain = {"PATH": os.environ["PATH"]}
    subprocess.run([*make, "-j2", "install"], env=plain, check=True)
    assert files_in(stage / "opt/x") == INSTALLED
    assert not (clone / ".deps").exists()
    moved = shutil.copytree(stage / "opt/x", machine.folder / "moved")
    subprocess.run([*make, "uninstall"], env=plain, check=True)
    assert not files_in(stage)
    subprocess.run([*make, "install", "PREFIX=~/a b"], env=plain | {"HOME": "/home/x"}, check=True)
    assert files_in(stage / "home/x/a b") == INSTALLED
    shutil.rmtree(clone)
    assert_it_explains(machine, moved)


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize("name", ["bin/gpushim", "lib/libgpushim.so"])
def test_release_needs_only_glibc_2_17(tmp_path, cpu, name):
    file = unpack(cpu, tmp_path) / name
    dynamic = subprocess.check_output(["readelf", "-WdV", "--dyn-syms", file], text=True)
    versions = re.findall(r"Name: GLIBC_(\S+)", dynamic.partition("Version needs")[2])
    assert max(tuple(map(int, version.split("."))) for version in versions) <= (2, 17)
    needed = re.findall(r"Shared library: \[(.*?)\]", dynamic)
    assert all(re.match(r"(libc|libdl|libpthread)\.so|ld-linux", each) for each in needed)
    assert not re.search(r"R(UN)?PATH|_Unwind_|unw_|_UL?(x86_64|aarch64)_", dynamic)


@pytest.mark.parametrize("cpu", CPUS)
def test_packages_hold_the_same_files_and_every_notice(tmp_path, cpu):
    tree = unpack(cpu, tmp_path)
    notices = (tree / "share/doc/gpushim/NOTICES").read_text()
    for name in LINKED_IN:
        assert re.search(rf"(?is)==== (lib)?{name}\w*,[^=]*====\n(?!====).*?copyright", notices)
    licences = set(re.findall(r"/usr/share/common-licenses/[\w.-]*\w", notices))
    assert "/usr/share/common-licenses/Apache-2.0" in licences
    for licence in licences:
        assert Path(licence).read_text() in notices, licence
    with zipfile.ZipFile(package(f"*{cpu}.whl")) as wheel:
        held = {
            name.split("/", 1)[1].replace("scripts/", "bin/").removeprefix("data/"): wheel.read(
                name
            )
            for name in wheel.namelist()
            if ".data/" in name and not name.endswith("/")
        }
    assert held == {name: (tree / name).read_bytes() for name in files_in(tree)}


def test_release_runs_on_glibc_2_17(machine):
    tree = unpack("x86_64", machine.folder)
    home = DEPS / "sysroot-x86_64"
    glibc = home / "x86_64-conda-linux-gnu/sysroot/lib64"
    driver = BUILD / "release-x86_64/simulated/libcuda.so.1"
    old = [glibc / "ld-2.17.so", "--library-path", f"{glibc}:{driver.parent}"]
    program = programs.compile_c(
        home / "cc", machine.folder / "load", "load_module.c", ["-std=gnu11", driver]
    )
    image = IMAGES / "t124_sm80.fatbin"
    run = machine.run_unharmed(*old, program, image, "scale", SHIM=tree / "lib/libgpushim.so")
    assert run.diagnoses == ["wrong-arch"]
    assert "load_module.c:" in run.stderr
    # As a command, that loader leaves a position-independent program's stdout NULL. So it is made
    # the program's interpreter, as it is on such a system.
    command, usual = tree / "bin/gpushim", b"/lib64/ld-linux-x86-64.so.2"
    command.write_bytes(command.read_bytes().replace(usual, b"ld.so".ljust(len(usual), b"\0"), 1))
    (machine.folder / "ld.so").symlink_to(old[0])
    run = machine.run(command, "inspect", "--gpu=90", image, preload=False, LD_LIBRARY_PATH=glibc)
    assert (run.status, "fails" in run.stdout) == (1, True)
