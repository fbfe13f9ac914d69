"""Libraries that a framework takes from the wrong place or cannot find. The frameworks are
stand-ins, with loaders of the shapes that PyTorch 2.6 and 2.11, JAX 0.10 and CuPy 14 have."""

import json
import sys

import pytest
from harness.mixes import after_fix, doctor, record, release

pytestmark = pytest.mark.native

OWN_DIRECTORY = "-Wl,--enable-new-dtags,-rpath,$ORIGIN"
WHEELS = "-Wl,--disable-new-dtags,-rpath,$ORIGIN/../../nvidia/cu13/lib"
# No machine has this one.
ABSENT = "libcufile.so.77"

TORCH_TABLE = """
libraries = [
    ("cublas", "libcublasLt.so.*[0-9]"),
    ("cublas", "libcublas.so.*[0-9]"),
    ("nvjitlink", "libnvJitLink.so.*[0-9]"),
    ("cusparse", "libcusparse.so.*[0-9]"),
]
"""
TORCH_ALWAYS = TORCH_TABLE + "def load():\n    _preload_cuda_deps()\n"
JAX_LOADER = """
def load():
  _load("cublas", ["libcublas.so.12", "libcublasLt.so.12"])
  _load("cu13", ["libcublas.so.13", "libcublasLt.so.13"])
  _load("cudnn", ["libcudnn.so.9"])
"""


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


@pytest.fixture
def site(machine):
    """NVIDIA's wheels, and in `toolkit` other releases of two of their libraries."""
    wheels = "env/nvidia/cu13/lib"
    files = [
        release(machine, f"{wheels}/lib{name}")
        for name in ("cudart.so.13", "cufft.so.12", "cupti.so.13")
    ]
    for user, used in {
        "cublas.so.13": "cublasLt.so.13",
        "cusparse.so.12": "nvJitLink.so.13",
    }.items():
        files.append(release(machine, f"{wheels}/lib{used}"))
        files.append(release(machine, f"{wheels}/lib{user}", "-DNEEDY", files[-1], OWN_DIRECTORY))
    release(machine, "toolkit/libcublasLt.so.13", "-DNAME=added_later", "-g3")
    release(machine, "toolkit/libnvJitLink.so.13", "-DOLD")
    record(machine.folder / "env", "nvidia_libraries-13.1", *files)
    return machine.folder / "env"


def add_torch(machine, site, loader, first_needs=("cudart.so.13",)):
    needs = "cudart.so.13", "cusparse.so.12", "cublas.so.13"
    for name, libraries in {"global_deps": first_needs, "cuda": needs}.items():
        linked = [site / f"nvidia/cu13/lib/lib{each}" for each in libraries]
        release(machine, f"env/torch/lib/libtorch_{name}.so", "-Wl,--no-as-needed", *linked, WHEELS)
    write(site / "torch/__init__.py", loader)
    record(site, "torch-2.11.0")


def cudnn(machine, path, minor):
    (machine.folder / path).parent.mkdir(parents=True, exist_ok=True)
    flags = f"-DMINOR={minor}", "-Wl,-soname,libcudnn.so.9", f"-g{minor % 4}"
    return machine.compile("cudnn_version.c", *flags, name=path)


def add_jax(machine, site):
    write(site / "jax_plugins/xla_cuda13/__init__.py", JAX_LOADER)
    write(site / "jax_cuda13_plugin/__init__.py")
    for path in ("jax_plugins/xla_cuda13/xla_cuda_plugin.so", "jax_cuda13_plugin/_versions.so"):
        machine.compile("opens_by_name.c", "-shared", "-fPIC", WHEELS, name=f"env/{path}")
    record(site, "jaxlib-0.10.2")
    record(site, "jax_cuda13_plugin-0.10.2")
    needs = 'Requires-Dist: nvidia-cudnn-cu13<10.0,>=9.12.0.46; extra == "with-cuda"\n'
    write(site / "jax_cuda13_plugin-0.10.2.dist-info/METADATA", f"Name: jax-cuda13-plugin\n{needs}")


def examine(machine, site, **variables):
    print(doctor(machine, site, **variables).stdout)
    return json.loads(doctor(machine, site, "--json", **variables).stdout)


def copies(report, name):
    """The directory of the copy that each framework gets."""
    found = [each for each in report["libraries"] if each["name"] == name]
    return {user: each["path"].split("/")[-2] for each in found for user in each["frameworks"]}


def test_doctor_follows_each_framework_by_itself(machine, site):
    add_torch(machine, site, TORCH_ALWAYS)
    add_jax(machine, site)
    cudnn(machine, "env/nvidia/cudnn/lib/libcudnn.so.9", 19)
    assert examine(machine, site)["findings"] == []
    (machine.folder / "toolkit/libnvJitLink.so.13").unlink()
    report = examine(machine, site, LIBRARIES_FIRST=machine.folder / "toolkit")
    assert copies(report, "libcublasLt.so.13") == {"PyTorch": "lib", "JAX": "toolkit"}
    (finding,) = report["findings"]
    assert finding["summary"] == "libcublas.so.13 gets its libcublasLt.so.13 from another release"
    assert "affects  JAX" in finding["text"]


@pytest.mark.parametrize(
    ("loader", "first_needs", "directory"),
    [
        (TORCH_ALWAYS, ["cudart.so.13"], "lib"),
        (TORCH_TABLE, ["cudart.so.13"], "toolkit"),
        (TORCH_TABLE, ["cudart.so.13", "cusparse.so.12"], "lib"),
        (TORCH_TABLE + '_preload_cuda_deps("nvjitlink", "libnvJitLink.so.*[0-9]")', [], "lib"),
    ],
    ids=["always", "never", "after_a_failure", "some"],
)
def test_doctor_knows_when_pytorch_preloads(machine, site, loader, first_needs, directory):
    add_torch(machine, site, loader, first_needs)
    (machine.folder / "toolkit/libcublasLt.so.13").unlink()
    report = examine(machine, site, LIBRARIES_FIRST=machine.folder / "toolkit")
    assert copies(report, "libnvJitLink.so.13") == {"PyTorch": directory}
    assert len(report["findings"]) == (directory == "toolkit")


@pytest.mark.parametrize(
    ("loader", "is_mixed"), [("load_nvidia_dynamic_lib(x)", False), ("", True)]
)
def test_doctor_knows_whether_cupy_loads_by_path(machine, site, loader, is_mixed):
    release(machine, "env/cupy_backends/cuda/api/runtime.cpython.so", "-shared", "-fPIC")
    write(site / "cupy_backends/cuda/libs/__init__.py", loader)
    record(site, "cupy_cuda13x-14.3.0")
    findings = examine(machine, site, LIBRARIES_FIRST=machine.folder / "toolkit")["findings"]
    assert any("toolkit" in each["chosen"]["path"] for each in findings) == is_mixed


def python(code):
    return sys.executable, "-B", "-c", f"import ctypes\n{code}"


def calls(module, library, name):
    return python(f"print(ctypes.CDLL({str(module)!r}).has_function(b'{library}', b'{name}'))")


@pytest.mark.parametrize(("minor", "is_refused"), [(2, True), (11, True), (12, False), (20, False)])
def test_cudnn_that_is_too_old_for_jax(machine, site, minor, is_refused):
    add_jax(machine, site)
    other = cudnn(machine, f"old/libcudnn.so.9.{minor}.0", minor)
    other.with_name("libcudnn.so.9").symlink_to(other.name)
    command = calls(
        site / "jax_plugins/xla_cuda13/xla_cuda_plugin.so", "libcudnn.so.9", "cudnnCreate"
    )
    run = machine.run_unharmed(*command, LIBRARIES_FIRST=other.parent)
    print(run.stderr)
    for findings in (
        run.findings,
        examine(machine, site, LIBRARIES_FIRST=other.parent)["findings"],
    ):
        headline = f"JAX needs cuDNN 9.12 or later, and gets 9.{minor}.0"
        assert [each["summary"] for each in findings] == [headline] * is_refused
    assert ("jax-cuda13-plugin[with-cuda]==0.10.2" in run.stderr) == is_refused


def test_old_cudnn_gives_way_to_the_wheels(machine, site):
    add_jax(machine, site)
    record(
        site,
        "nvidia_cudnn_cu13-9.19.0.56",
        cudnn(machine, "env/nvidia/cudnn/lib/libcudnn.so.9", 19),
    )
    old = cudnn(machine, "old/libcudnn.so.9", 1).parent
    command = calls(
        site / "jax_plugins/xla_cuda13/xla_cuda_plugin.so", "libcudnn.so.9", "cudnnCreate"
    )
    (finding,) = machine.run(*command, LIBRARIES_FIRST=old).findings
    assert after_fix(machine, finding, command, LIBRARIES_FIRST=old).stderr == ""


def test_library_that_jax_needs_is_named_although_it_falls_back(machine, site):
    add_jax(machine, site)
    command = calls(site / "jax_cuda13_plugin/_versions.so", ABSENT, "any")
    run = machine.gpushim("run", "--", *command)
    print(run.stderr)
    assert run.status == 0
    assert f"error[missing-library]: JAX cannot find {ABSENT}" in run.stderr
    assert "pip install 'jax-cuda13-plugin[with-cuda]==0.10.2'" in run.stderr
    machine.run_silent(*command, CUDA_VISIBLE_DEVICES="")
    # XLA itself looks for optional ones.
    machine.run_silent(*calls(site / "jax_plugins/xla_cuda13/xla_cuda_plugin.so", ABSENT, "any"))


@pytest.mark.parametrize(
    "ending",
    ["ctypes.CDLL(first)", "raise ValueError('libcublas.so.*[0-9] not found in the system path')"],
    ids=["tries_again", "gives_up"],
)
def test_file_that_pytorchs_wheel_has_lost(machine, site, ending):
    lost = release(machine, f"env/nvidia/cu13/lib/{ABSENT}")
    record(site, "nvidia_cufile-1.15", lost)
    loader = (
        "import ctypes\nfirst = __path__[0] + '/lib/libtorch_global_deps.so'\n"
        f"try:\n    ctypes.CDLL(first)\nexcept OSError:\n    {ending}\n"
    )
    add_torch(machine, site, loader, first_needs=[ABSENT[3:]])
    machine.run_silent(*python("import torch"), PYTHONPATH=site)
    lost.unlink()
    run = machine.run_unharmed(*python("import torch"), PYTHONPATH=site)
    print(run.stderr)
    for (finding,) in (run.findings, examine(machine, site)["findings"]):
        assert finding["summary"] == f"PyTorch cannot find {ABSENT}"
        assert "--force-reinstall --no-deps nvidia-cufile==1.15" in finding["text"].replace("'", "")


def test_missing_library_that_ends_a_program_and_the_copy_that_it_has(machine):
    command = python(f"ctypes.CDLL('{ABSENT}')")
    release(machine, f"my toolkit/lib64/{ABSENT}")
    run = machine.run_unharmed(*command, CUDA_HOME=machine.folder / "my toolkit")
    print(run.stderr)
    (finding,) = run.findings
    assert (run.status, finding["summary"]) == (1, f"the program cannot find {ABSENT}")
    fixed = after_fix(machine, finding, command)
    assert (fixed.status, fixed.stderr) == (0, "")


def test_copy_of_another_major_version_is_shown(machine):
    other = release(machine, "other/libcufile.so.14")
    run = machine.run(*python(f"ctypes.CDLL('{ABSENT}')"), LIBRARIES_FIRST=other.parent)
    assert f"{other} is of another major version" in run.stderr


@pytest.mark.parametrize("ending", ["pass", "raise KeyError('batch')", "raise SystemExit(3)"])
def test_search_for_an_optional_library_is_silent(machine, ending):
    search = f"try:\n    ctypes.CDLL('{ABSENT}')\nexcept OSError:\n    pass\n"
    run = machine.run_unharmed(*python(search * 20 + ending))
    assert (run.findings, "gpushim" in run.stderr) == ([], False)
