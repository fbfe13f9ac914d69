"""Rewrites the tables in shim/api/libraries/: library_signatures.py CUDA_INCLUDE DIRECTORY.

Only this script reads the headers of the CUDA libraries, so the build needs none of them.
"""

import os
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from cuda_headers import Declaration, Types, parse_declarations, preprocess, read_types

# The table's name, the header, the functions and their result.
LIBRARIES = [
    ("cublas", "cublas_v2.h", r"cublas(?!Lt)", "cublasStatus_t"),
    ("cublaslt", "cublasLt.h", r"cublasLt", "cublasStatus_t"),
    ("cudnn", "cudnn.h", r"cudnn", "cudnnStatus_t"),
    ("cufft", "cufftXt.h", r"cufft", "cufftResult"),
    ("cusparse", "cusparse.h", r"cusparse", "cusparseStatus_t"),
    ("cusolver", "cusolverDn.h", r"cusolverDn", "cusolverStatus_t"),
    ("nccl", "nccl.h", r"nccl", "ncclResult_t"),
]
# Programs give these to dladdr, to find the library's directory.
LEFT_ALONE = r"Get(Version|Property)$"
ARRAY_LENGTHS = ("nbDims", "arrayLength", "rank")
HEADING = """\
# The arguments of each function that returns a status. `make library-tables` writes this file;
# scripts/generate/library_table.py explains its form.
"""


def kind_of(argument: Declaration, names: list[str], types: Types) -> str | None:
    """What follows the argument's name, or None if it cannot be passed on."""
    base, stars = types.resolve(argument.base)
    scalar = "long" if "long" in base else "int" if base == "int" else None
    length = next((name for name in names if name in ARRAY_LENGTHS), None)
    is_input = argument.is_const or argument.name in ("n", "inembed", "onembed")
    if argument.stars == 1 and not stars and scalar and length and is_input:
        return f":{scalar}[{length}]"
    if stars + argument.stars or argument.base == "ncclUniqueId":
        return "*"
    if base in types.records:
        return None
    if base in types.enums:
        return f":{argument.base.split()[-1]}"
    if base in ("float", "double"):
        return ":real"
    if "long" in base:
        return ":size" if "unsigned" in base else ":long"
    return ""


def with_braces(names: list[str]) -> str:
    if len(names) == 1:
        return names[0]
    start = os.path.commonprefix(names)
    end = os.path.commonprefix([name[len(start) :][::-1] for name in names])[::-1]
    return start + "{" + ",".join(n[len(start) : len(n) - len(end)] for n in names) + "}" + end


def constant_values(include: Path, header: str, constants: list[str]) -> dict[str, str]:
    prints = "".join(f'printf("%d\\n", (int){name});' for name in constants)
    source = f"#include <stdio.h>\n#include <{header}>\nint main(void) {{{prints}}}"
    with tempfile.TemporaryDirectory() as folder:
        program = f"{folder}/constants"
        command = ["cc", "-w", f"-I{include}", "-xc", "-", "-o", program]
        subprocess.run(command, input=source, text=True, check=True)
        values = subprocess.check_output([program], text=True).split()
    return dict(zip(constants, values, strict=True))


def enum_rows(include: Path, header: str, types: Types, names: set[str]) -> list[str]:
    def constants(name: str) -> list[str]:
        return types.enums.get(types.resolve(name)[0]) or types.enums[f"enum {name}"]

    values = constant_values(include, header, [c for name in names for c in constants(name)])
    rows = []
    for name in sorted(names):
        start = re.sub(r"[^_]*$", "", os.path.commonprefix(constants(name))) or "-"
        listed = [f"{each.removeprefix(start)}={values[each]}" for each in constants(name)]
        rows.append(f"enum {name} {start} {' '.join(listed)}")
    return rows


def table_of(include: Path, header: str, prefix: str, result: str) -> str:
    text = preprocess("cc", include, [header], [])
    types = Types()
    read_types(text, types)
    sharing: dict[str, list[str]] = defaultdict(list)
    enums = {result}
    for name, declared in dict(
        re.findall(rf"\b{result}\s+({prefix}\w+)\s*\(([^;{{]*?)\)\s*;", text)
    ).items():
        parts = [part for part in declared.split(",") if part.strip() not in ("", "void")]
        if "(" in declared or "..." in declared or re.search(LEFT_ALONE, name):
            continue
        arguments = [parse_declarations(re.sub(r"(\w+)\s*\[.*\]", r"*\1", p))[0] for p in parts]
        names = [each.name for each in arguments]
        kinds = [kind_of(each, names, types) for each in arguments]
        if None not in kinds:
            sharing[" ".join(f"{n}{k}" for n, k in zip(names, kinds, strict=True))].append(name)
            enums |= {k[1:] for k in kinds if k and not re.match(r"\*|:(int|long|size|real)\b", k)}
    rows = sorted(
        f"{with_braces(sorted(n))} {arguments}".strip() for arguments, n in sharing.items()
    )
    return HEADING + "\n".join(
        [f"status {result}", *enum_rows(include, header, types, enums), *rows, ""]
    )


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    if absent := [name for _, name, _, _ in LIBRARIES if not Path(sys.argv[1], name).exists()]:
        sys.exit(f"{sys.argv[1]} lacks these headers: {' '.join(absent)}")
    for table, *source in LIBRARIES:
        Path(sys.argv[2], f"{table}.txt").write_text(table_of(Path(sys.argv[1]), *source))
