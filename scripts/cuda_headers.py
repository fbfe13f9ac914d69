"""Reads the public functions out of CUDA's headers."""

import re
import shlex
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

DRIVER_HEADERS = ["cuda.h", "cudaGL.h", "cudaEGL.h", "cudaVDPAU.h", "cudaProfiler.h"]
RUNTIME_HEADERS = [
    "cuda_runtime_api.h",
    "cuda_gl_interop.h",
    "cuda_egl_interop.h",
    "cuda_vdpau_interop.h",
]
# Included for graphics types, all of which pass as one word.
EMPTY_HEADERS = ["GL/gl.h", "EGL/egl.h", "EGL/eglext.h", "vdpau/vdpau.h"]
# Each hides some versions of a function and shows others.
VIEWS = [[], ["-D__CUDA_API_VERSION_INTERNAL"], ["-DCUDA_API_PER_THREAD_DEFAULT_STREAM"]]


@dataclass(frozen=True)
class Parameter:
    type: str  # without const, and with its stars attached: "CUstream*"
    name: str
    is_struct: bool


def preprocess(compiler: str, include: Path, headers: list[str], flags: list[str]) -> str:
    with tempfile.TemporaryDirectory() as stubs:
        for name in EMPTY_HEADERS:
            Path(stubs, name).parent.mkdir(exist_ok=True)
            Path(stubs, name).touch()
        # On Arm, CUDA leaves it to its user to include OpenGL.
        source = "#define GL_VERSION\n"
        source += "".join(f"#include <{name}>\n" for name in headers if (include / name).exists())
        command = [*shlex.split(compiler), "-E", "-P", "-w", f"-I{stubs}", f"-I{include}", *flags]
        return subprocess.run(
            [*command, "-xc", "-"], input=source, stdout=subprocess.PIPE, text=True, check=True
        ).stdout


def struct_names(text: str) -> set[str]:
    """The typedefs that name a struct or a union, rather than a pointer to one."""
    flattened = 1
    while flattened:
        text, flattened = re.subn(r"\{[^{}]*\}", " ", text)
    names: set[str] = set()
    for source, name in re.findall(r"typedef\s+([\w\s]+?)\s+(\w+)\s*;", text):
        if source.split()[0] in ("struct", "union") or source in names:
            names.add(name)
    return names


def parse_parameter(declaration: str, structs: set[str]) -> Parameter:
    words = [word for word in re.findall(r"\w+|[*\[]", declaration) if word != "const"]
    names = [word for word in words if word not in ("*", "[", "struct", "union", "enum")]
    stars = words.count("*") + words.count("[")
    type_name = " ".join(names[:-1] or names)
    is_struct = not stars and (type_name in structs or words[0] in ("struct", "union"))
    return Parameter(type_name + "*" * stars, names[-1], is_struct)


def read_functions(compiler: str, include: Path) -> dict[str, list[Parameter]]:
    """Every function that returns an error code, under each of its exported names."""
    functions: dict[str, list[Parameter]] = {}
    for headers, result in ((DRIVER_HEADERS, "CUresult"), (RUNTIME_HEADERS, "cudaError_t")):
        for flags in VIEWS:
            text = preprocess(compiler, include, headers, flags)
            structs = struct_names(text)
            for name, declared in re.findall(rf"\b{result}\s+(cu\w+)\s*\(([^;{{]*?)\)\s*;", text):
                parts = [part for part in declared.split(",") if part.strip() not in ("", "void")]
                functions.setdefault(name, [parse_parameter(part, structs) for part in parts])
    return functions
