"""Joins the functions in CUDA's headers with what shim/api/calls.txt says of them."""

import fnmatch
import re
import sys
from dataclasses import dataclass, field
from pathlib import Path

from cuda_headers import Declaration, Headers

TWIN_SUFFIXES = ("_ptsz", "_ptds")
SWITCHES = ("twins", "void", "pointer", "skip", "unstable", "hot", "instant", "exclusive")
MEANING_OF_TYPE = {
    "CUcontext": "context",
    "CUstream": "stream",
    "CUevent": "event",
    "CUfunction": "function",
    "CUkernel": "function",
    "CUmodule": "module",
    "CUlibrary": "module",
    "CUdevice": "device",
    "cudaStream_t": "stream",
    "cudaEvent_t": "event",
}
DEVICE_ORDINALS = ("device", "peerDevice", "ordinal")
HOST_SYMBOL_NAMES = ("func", "symbol", "symbolPtr", "entryFuncAddr")
DIM3_MEANINGS = ("grid", "block")
# Structs that are passed by value, in words. A function that takes any other is left alone.
STRUCT_WORDS = {
    "CUmemLocation": 1,
    "cudaMemLocation": 1,
    "dim3": 2,
    "cudaExtent": 3,
    "cudaPitchedPtr": 4,
    "CUeglFrame": 8,
    "CUipcEventHandle": 8,
    "CUipcMemHandle": 8,
    "cudaIpcEventHandle_t": 8,
    "cudaIpcMemHandle_t": 8,
    "cudaEglFrame": 35,
}
# A runtime function's signature can differ between versions. Passing on every argument register
# costs nothing and covers all but those that calls.txt lists.
RUNTIME_LEAST_WORDS = 6


@dataclass
class Argument:
    passed_as: str = "word"  # the type in the wrapper's signature
    words: int = 1
    declaration: Declaration | None = None  # None if the headers do not have it
    meaning: str | None = None
    count: str | None = None  # of the array that it points to, as in "tensorRank-1"


@dataclass
class Function:
    name: str
    arguments: list[Argument]
    attributes: dict[str, list[str]]

    @property
    def is_runtime(self) -> bool:
        return self.name.lstrip("_").startswith("cuda")

    @property
    def plain_name(self) -> str:
        return self.name[:-5] if self.name.endswith(TWIN_SUFFIXES) else self.name

    def has(self, meaning: str) -> bool:
        return self.index_of(meaning) is not None

    def index_of(self, meaning: str) -> int | None:
        meanings = [argument.meaning for argument in self.arguments]
        return meanings.index(meaning) if meaning in meanings else None


@dataclass
class Row:
    arguments: list[str] = field(default_factory=list)
    attributes: dict[str, list[str]] = field(default_factory=dict)


def expand_braces(pattern: str) -> list[str]:
    match = re.search(r"\{(.*?)\}", pattern)
    if not match:
        return [pattern]
    before, after = pattern[: match.start()], pattern[match.end() :]
    return [name for part in match[1].split(",") for name in expand_braces(before + part + after)]


def read_table(path: Path, declared: list[str]) -> dict[str, Row]:
    rows: dict[str, Row] = {}
    lines = [
        words for line in path.read_text().splitlines() if (words := line.partition("#")[0].split())
    ]
    # A * also matches what only the table names, so that older headers give the same traits.
    named = {name for words in lines for name in expand_braces(words[0]) if "*" not in name}
    known = sorted({*declared, *named})
    for patterns, *words in lines:
        attributes = [word for word in words if "=" in word or word in SWITCHES]
        arguments = [word for word in words if word not in attributes]
        for pattern in expand_braces(patterns):
            for name in fnmatch.filter(known, pattern) if "*" in pattern else [pattern]:
                row = rows.setdefault(name, Row())
                if row.arguments and arguments:
                    sys.exit(f"{path}: the arguments of {name} are listed twice")
                row.arguments = row.arguments or arguments
                for key, _, values in (word.partition("=") for word in attributes):
                    row.attributes.setdefault(key, []).extend(
                        re.findall(r"\w+(?:\(.*?\))?", values)
                    )
    return rows


def declared_argument(declaration: Declaration, headers: Headers) -> Argument | None:
    base, stars = headers.all_types.resolve(declaration.base)
    if stars + declaration.stars:
        return Argument(declaration=declaration)
    if base in headers.all_types.records:
        words = STRUCT_WORDS.get(declaration.base.split()[-1])
        return Argument(f"struct words{words}", words, declaration) if words else None
    return Argument(base if base in ("float", "double") else "word", 1, declaration)


def meaning_by_type(declaration: Declaration) -> str | None:
    if declaration.type == "int" and declaration.name in DEVICE_ORDINALS:
        return "device"
    if declaration.type == "void*" and declaration.name in HOST_SYMBOL_NAMES:
        return "host_symbol"
    return MEANING_OF_TYPE.get(declaration.type)


def describe(name: str, headers: Headers, row: Row) -> Function | None:
    declared = [declared_argument(each, headers) for each in headers.functions.get(name, [])]
    if None in declared or "skip" in row.attributes:
        return None
    attributes = {key: list(values) for key, values in row.attributes.items()}
    function = Function(name, [each for each in declared if each], attributes)
    for index, listed in enumerate(row.arguments):
        meaning, _, count = listed.rstrip("]").partition("[")
        if index == len(function.arguments):
            is_dim3 = function.is_runtime and meaning in DIM3_MEANINGS
            function.arguments.append(Argument("struct words2", 2) if is_dim3 else Argument())
        function.arguments[index].meaning = None if meaning == "-" else meaning
        function.arguments[index].count = count or None
    for argument in function.arguments[len(row.arguments) :]:
        if argument.declaration and (found := meaning_by_type(argument.declaration)):
            argument.meaning = found if function.index_of(found) is None else None
            if found == "host_symbol" and argument.declaration.name == "symbol":
                attributes.setdefault("is", []).append("VARIABLE")
    if name != function.plain_name:
        attributes.setdefault("is", []).append("PER_THREAD")
    if function.is_runtime:
        missing = RUNTIME_LEAST_WORDS - len(function.arguments)
        function.arguments += [Argument() for _ in range(missing)]
    return function


def collect(headers: Headers, table: Path) -> list[Function]:
    """Sorted by name, the driver's first."""
    plain_names = [name for name in headers.functions if not name.endswith(TWIN_SUFFIXES)]
    rows = read_table(table, plain_names)
    twins = {name + "_ptsz" for name, row in rows.items() if "twins" in row.attributes}
    functions = [
        describe(name, headers, rows.get(Function(name, [], {}).plain_name, Row()))
        for name in {*headers.functions, *rows, *twins}
    ]
    return sorted(filter(None, functions), key=lambda each: (each.is_runtime, each.name))
