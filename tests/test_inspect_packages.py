"""gpushim inspect, on what people ship and on whole directories."""

import gzip
import io
import json
import lzma
import shutil
import subprocess
import tarfile
import zipfile

import pytest
from harness.places import IMAGES

pytestmark = pytest.mark.native
HOPPER = ("--gpu", "sm_90", "--cuda", "13.0")
FAILING = (IMAGES / "t124_sm80.fatbin").read_bytes()
SOUND = IMAGES / "t130_sm90.fatbin"


def zipped(name, data):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("README", "text")
        archive.writestr(name, data)
    return file.getvalue()


def tarred(name, data, compression=""):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode=f"w:{compression}") as archive:
        for each, content in (("README", b"text"), (name, data)):
            (member := tarfile.TarInfo(each)).size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return file.getvalue()


def zstd_frame(data):
    """One stored block, which needs no compressor."""
    assert len(data) < 128 * 1024
    return b"\x28\xb5\x2f\xfd\x00\x38" + (len(data) << 3 | 1).to_bytes(3, "little") + data


def deb(data):
    members = (("debian-binary", b"2.0\n"), ("data.tar.xz", data))
    return b"!<arch>\n" + b"".join(
        f"{name:16}{0:<12}{0:<6}{0:<6}{100644:<8}{len(body):<10}`\n".encode() + body
        for name, body in members
    )


def v7_tar(name, data):
    """From before the format had a signature."""
    header = bytearray(tarfile.TarInfo(name).tobuf(tarfile.USTAR_FORMAT)[:157].ljust(512, b"\0"))
    header[124:136], header[148:156] = b"%011o\0" % len(data), b" " * 8
    header[148:156] = b"%06o\0 " % sum(header)
    return bytes(header) + data + bytes(1024 + -len(data) % 512)


def zip64(name, data):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive, archive.open(name, "w", force_zip64=True) as member:
        member.write(data)
    return file.getvalue()


SKIPPABLE_FRAME = b"\x50\x2a\x4d\x18\4\0\0\0\0\0\0\0"  # as pzstd starts with
SHEBANG = b"#!/usr/bin/env python3\n"
PACKAGES = {
    "parallel.tar.zst": (SKIPPABLE_FRAME + zstd_frame(tarred("k", FAILING)), "!k"),
    "a.tar.lzma": (lzma.compress(tarred("k", FAILING), lzma.FORMAT_ALONE), "!k"),
    "v7": (v7_tar("k", FAILING), "!k"),
    "application": (SHEBANG + zipped("k", FAILING), "!k"),
    "holds_application.tar": (tarred("a", SHEBANG * 9999 + zipped("k", FAILING)), "!a!k"),
    "wide.zip": (zip64("k", FAILING), "!k"),
    "accents.zip": (zipped("\u00e9", FAILING), "!\u00e9"),
    "a.conda": (zipped("pkg.tar.zst", zstd_frame(tarred("k", FAILING))), "!pkg.tar.zst!k"),
    "a.zip": (zipped("b.whl", zipped("k", FAILING)), "!b.whl!k"),
    "a.jar": (zipped("k", FAILING), "!k"),
    "a.tar": (tarred("k", FAILING), "!k"),
    "a.tar.gz": (tarred("k", FAILING, "gz"), "!k"),
    "a.tar.bz2": (tarred("k", FAILING, "bz2"), "!k"),
    "a.deb": (deb(tarred("k", FAILING, "xz")), "!data.tar.xz!k"),
    "a.fatbin.gz": (gzip.compress(FAILING), ""),
}


@pytest.fixture
def inspect(machine):
    (machine.folder / "dist").mkdir()

    def run(name, data, path="dist"):
        (machine.folder / "dist" / name).write_bytes(data)
        done = machine.gpushim("inspect", "--json", "--strict", *HOPPER, path, sanitized=True)
        assert "Sanitizer" not in done.stderr and "runtime error" not in done.stderr, done.stderr
        done.files = json.loads(done.stdout)["files"]
        return done

    return run


@pytest.mark.parametrize("is_named", [True, False])
@pytest.mark.parametrize("name", PACKAGES)
def test_failing_code_is_found_in(inspect, name, is_named):
    data, member = PACKAGES[name]
    run = inspect(name, data, f"dist/{name}" if is_named else "dist")
    assert [(file["path"], file["verdict"]) for file in run.files] == [
        (f"dist/{name}{member}", "fails")
    ]
    assert run.status == 1


def nested(depth):
    return zipped("inner.zip", nested(depth - 1)) if depth else FAILING


def encrypted():
    data = bytearray(zipped("k", FAILING))
    data[data.rindex(b"PK\3\4") + 6] |= 1
    data[data.rindex(b"PK\1\2") + 8] |= 1
    return bytes(data)


UNOPENED = {
    "locked.zip": (encrypted, "is encrypted"),
    "deep.zip": (lambda: nested(5), "nested in 4 other packages"),
    "a.7z": (lambda: b"7z\xbc\xaf\x27\x1c" + bytes(99), "does not open"),
    "holds.zip": (lambda: zipped("image.sqsh", b"hsqs" + bytes(99)), "does not open"),
    "cut.tar.gz": (lambda: tarred("k", FAILING, "gz")[:-300], "damaged"),
    "cut.jar": (lambda: zipped("k", FAILING)[:-50], "damaged"),
    "bomb.tar.bz2": (lambda: tarred("zeros", bytes(70 << 20), "bz2"), "bomb"),
}


@pytest.mark.parametrize("name", UNOPENED)
def test_what_is_left_unopened_cannot_be_told(inspect, name):
    make, reason = UNOPENED[name]
    run = inspect(name, make())
    (file,) = run.files
    assert (run.status, file["verdict"], reason in file["reason"]) == (1, "cannot-tell", True)


def test_small_zip64_file_is_no_bomb(machine, inspect):
    if not shutil.which("zip"):
        pytest.skip("zip is not installed")
    shutil.copy(SOUND, machine.folder / "k")
    data = subprocess.check_output(["sh", "-c", "zip -q -fz a k; cat a.zip"], cwd=machine.folder)
    assert [file["verdict"] for file in inspect("a.zip", data).files] == ["runs"]


@pytest.mark.thorough
def test_wheel_over_2_gib(machine):
    """The padding is a hole in the file."""

    class Sparse(io.FileIO):
        def write(self, data):
            if len(data) < 1 << 26:
                return super().write(data)
            self.seek(len(data), io.SEEK_CUR)
            return len(data)

    with Sparse(machine.folder / "a.whl", "w") as file, zipfile.ZipFile(file, "w") as wheel:
        with wheel.open("weights", "w", force_zip64=True) as weights:
            for _ in range(33):
                weights.write(bytes(1 << 26))
        wheel.write(SOUND, "k")
    run = machine.gpushim("inspect", "--strict", "--json", *HOPPER, "a.whl")
    assert (run.status, [each["verdict"] for each in json.loads(run.stdout)["files"]]) == (
        0,
        ["runs"],
    )


def test_deepest_nesting_is_opened(inspect):
    assert inspect("deep.zip", nested(4)).files[0]["verdict"] == "fails"


def test_folder_leads_with_its_verdict_and_lists_the_problems(machine):
    (machine.folder / "venv").mkdir()
    for number in range(30):
        shutil.copy(SOUND, machine.folder / f"venv/sound{number}.fatbin")
    subprocess.run(["gzip", "venv/sound0.fatbin"], cwd=machine.folder, check=True)
    assert machine.gpushim("inspect", *HOPPER, "venv").stdout.splitlines() == [
        "On sm_90, with a driver for CUDA 13.0: runs",
        "30 files of code. runs: 30",
    ]
    (machine.folder / "venv/old.fatbin").write_bytes(FAILING)
    run = machine.gpushim("inspect", *HOPPER, "venv", sanitized=True)
    assert run.stdout.startswith("On sm_90, with a driver for CUDA 13.0: fails\n")
    assert ("venv/old.fatbin" in run.stdout, "sound" in run.stdout, run.status) == (True, False, 1)
    assert machine.gpushim("inspect", "--all", *HOPPER, "venv").stdout.count("venv/sound") == 30
