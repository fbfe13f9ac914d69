"""Writes the wrappers: generate_wrappers.py COMPILER CUDA_INCLUDE CALLS_TXT OUTPUT_FOLDER."""

import re
import sys
from dataclasses import dataclass, field
from pathlib import Path

from cuda_headers import Parameter, read_functions

RUNTIME_VERSIONS = {11: "libcudart.so.11.0", 12: "libcudart.so.12", 13: "libcudart.so.13"}
TWIN_SUFFIXES = ("_ptsz", "_ptds")
FIELD_OF_TYPE = {
    "CUcontext": "context",
    "CUstream": "stream",
    "CUevent": "event",
    "CUfunction": "function",
    "CUkernel": "function",
    "CUmodule": "module",
    "CUlibrary": "module",
    "cudaStream_t": "stream",
    "cudaEvent_t": "event",
}
KIND_OF_FIELD = {
    "context": "CONTEXT",
    "stream": "STREAM",
    "event": "EVENT",
    "end_event": "EVENT",
    "function": "FUNCTION",
    "module": "MODULE",
}
FIELDS_WITH_FLAG = [*KIND_OF_FIELD, "image", "size", "height", "device", "memory", "source"]
DIM3_FIELDS = ("grid", "block")
DEVICE_ORDINALS = (("int", "device"), ("int", "peerDevice"), ("int", "ordinal"))
HOST_SYMBOL_NAMES = ("func", "symbol", "symbolPtr", "entryFuncAddr")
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
class Function:
    name: str
    types: list[str] = field(default_factory=list)  # as the wrapper declares them
    fields: dict[str, str] = field(default_factory=dict)  # of struct call, to expressions
    handles_out: list[tuple[str, str]] = field(default_factory=list)  # kind and expression
    attributes: dict[str, str] = field(default_factory=dict)

    @property
    def is_runtime(self) -> bool:
        return self.name.lstrip("_").startswith("cuda")


@dataclass
class Row:
    arguments: list[str]
    attributes: dict[str, str]


def expand_braces(pattern: str) -> list[str]:
    match = re.search(r"\{(.*?)\}", pattern)
    if not match:
        return [pattern]
    before, after = pattern[: match.start()], pattern[match.end() :]
    return [name for part in match[1].split(",") for name in expand_braces(before + part + after)]


def read_table(path: Path) -> dict[str, Row]:
    rows: dict[str, Row] = {}
    for line in path.read_text().splitlines():
        pattern, *words = line.partition("#")[0].split() or [""]
        marks = [w for w in words if "=" in w or w in ("twins", "void", "pointer", "skip")]
        row = Row(
            [word for word in words if word not in marks and word != "[]"],
            {mark.partition("=")[0]: mark.partition("=")[2] for mark in marks},
        )
        for name in expand_braces(pattern) if pattern else []:
            if name in rows:
                sys.exit(f"{path}: {name} has two rows")
            rows[name] = row
    return rows


def wrapper_type(parameter: Parameter) -> str | None:
    if parameter.is_struct:
        words = STRUCT_WORDS.get(parameter.type)
        return f"struct words{words}" if words else None
    return parameter.type if parameter.type in ("float", "double") else "word"


def add_typed_meanings(function: Function, parameters: list[Parameter], listed: int) -> None:
    for index, parameter in list(enumerate(parameters))[listed:]:
        pointee = FIELD_OF_TYPE.get(parameter.type.removesuffix("*"))
        if parameter.type in FIELD_OF_TYPE:
            function.fields.setdefault(FIELD_OF_TYPE[parameter.type], f"a{index}")
        elif parameter.type == "CUdevice" or (parameter.type, parameter.name) in DEVICE_ORDINALS:
            function.fields.setdefault("device", f"a{index}")
        elif pointee and pointee != "context" and not function.is_runtime:
            function.handles_out.append((KIND_OF_FIELD[pointee], f"a{index}"))
        elif parameter.type == "void*" and parameter.name in HOST_SYMBOL_NAMES:
            function.fields["host_symbol"] = f"a{index}"
            if parameter.name == "symbol":
                function.attributes.setdefault("role", "VARIABLE")


def describe(name: str, parameters: list[Parameter], row: Row) -> Function | None:
    types = [wrapper_type(parameter) for parameter in parameters]
    if None in types or "skip" in row.attributes:
        return None
    function = Function(name, [each for each in types if each], attributes=dict(row.attributes))
    for index, meaning in enumerate(row.arguments):
        if index >= len(function.types):
            function.types.append("struct words2" if meaning in DIM3_FIELDS else "word")
        if meaning == "config":
            function.fields["stream"] = f"stream_of_launch(a{index})"
        if meaning != "-":
            function.fields[meaning] = (
                f"dim_of(a{index}.w)" if meaning in DIM3_FIELDS else f"a{index}"
            )
    add_typed_meanings(function, parameters, len(row.arguments))
    if name.endswith(TWIN_SUFFIXES):
        function.fields["stream"] = f"per_thread_stream({function.fields.get('stream', 0)})"
    if function.is_runtime:
        function.types += ["word"] * (RUNTIME_LEAST_WORDS - len(function.types))
    return function


def collect(declared: dict[str, list[Parameter]], rows: dict[str, Row]) -> list[Function]:
    twins = {name + "_ptsz" for name, row in rows.items() if "twins" in row.attributes}
    functions = []
    for name in {*declared, *rows, *twins}:
        plain = name[:-5] if name.endswith(TWIN_SUFFIXES) else name
        function = describe(name, declared.get(name, []), rows.get(plain, Row([], {})))
        if function:
            functions.append(function)
    return sorted(functions, key=lambda function: (function.is_runtime, function.name))


def call_literal(function: Function) -> str:
    values = [f".api = API_{function.name}"]
    flags = [f"HAS_{name.upper()}" for name in function.fields if name in FIELDS_WITH_FLAG]
    if flags:
        values.append(".has = " + " | ".join(flags))
    if "role" in function.attributes:
        values.append(f".role = ROLE_{function.attributes['role']}")
    values += [f".{name} = {expression}" for name, expression in function.fields.items()]
    return "(struct call){" + ", ".join(values) + "}"


def signature(function: Function) -> tuple[str, list[str], list[str]]:
    """The result type, the parameters and the arguments."""
    result = "word" if "pointer" in function.attributes else "int"
    arguments = [f"a{index}" for index in range(len(function.types))]
    parameters = [f"{kind} {name}" for kind, name in zip(function.types, arguments, strict=True)]
    return result, parameters, arguments


def body(function: Function, real: str) -> list[str]:
    result, _, arguments = signature(function)
    attributes = function.attributes
    forward = (
        f"(({result} (*)({', '.join(function.types) or 'void'})){real})({', '.join(arguments)})"
    )
    # A literal in each rare branch costs nothing on the usual path, as a shared variable would.
    call = call_literal(function)
    noted = "call" if "before" in attributes else call
    launches = attributes.get("role", "").endswith("LAUNCH") and not function.is_runtime
    lines = []
    if "before" in attributes:
        lines += [f"struct call call = {call};", f"{attributes['before']}(&call);"]
    dead = [
        f"graveyard_holds(HANDLE_{KIND_OF_FIELD[name]}, {expression})"
        for name, expression in function.fields.items()
        if name in KIND_OF_FIELD and not function.is_runtime and not expression.endswith("(0)")
    ]
    if dead:
        lines += [f"if (UNLIKELY({' || '.join(dead)}))", f"    dead_handle_passed(&{call});"]

    on_success = [f"forget_grave_at(HANDLE_{kind}, {out});" for kind, out in function.handles_out]
    if launches:
        lines += ["if (UNLIKELY(waits_after_launches()))", f"    launch_begins(&{call});"]
        on_success += [
            "if (UNLIKELY(waits_after_launches() || is_anything_capturing()))",
            f"    record(launched_with_care, &{call});",
            "else",
            f"    launched(&{call});",
        ]
    if "capturing" in attributes:
        on_success += [
            "if (UNLIKELY(is_anything_capturing()))",
            f"    record({attributes['capturing']}, &{call});",
        ]
    if "after" in attributes:
        on_success.append(f"{attributes['after']}(&{noted});")
    if "record" in attributes:
        on_success.append(f"record({attributes['record']}, &{noted});")

    if "pointer" in attributes:
        recorded = call.replace("}", ", .link = result}")
        lines += [f"word result = {forward};", f"record({attributes['record']}, &{recorded});"]
        return [*lines, "return result;"]
    if "void" in attributes:
        return [*lines, f"int unspecified = {forward};", *on_success, "return unspecified;"]
    if function.is_runtime:
        lines += [f"int outer = runtime_enter(API_{function.name});", f"int code = {forward};"]
        lines += [
            "if (UNLIKELY(runtime_leave(outer, code)))",
            f"    runtime_returned(&{call}, code);",
        ]
    else:
        lines += [f"int code = {forward};"]
        lines += ["if (UNLIKELY(needs_attention(code)))", f"    driver_returned(&{call}, code);"]
    if on_success:
        lines += ["if (LIKELY(!code)) {", *[f"    {line}" for line in on_success], "}"]
    return [*lines, "return code;"]


def definition(head: str, parameters: list[str], lines: list[str]) -> str:
    indented = "".join(f"    {line}\n" for line in lines)
    return f"{head}({', '.join(parameters) or 'void'}) {{\n{indented}}}\n"


def driver_wrapper(function: Function) -> str:
    result, parameters, _ = signature(function)
    real = f"driver_function(API_{function.name})"
    return definition(f"{result} wrap_{function.name}", parameters, body(function, real))


def runtime_wrappers(function: Function) -> str:
    """One body, one entry for each runtime's symbol version, and one for dlsym's callers."""
    name = function.name
    result, parameters, arguments = signature(function)

    def entry(head: str, real: str) -> str:
        return definition(
            head, parameters, [f"return call_{name}({', '.join([*arguments, real])});"]
        )

    text = definition(
        f"static {result} call_{name}", [*parameters, "void *real"], body(function, "real")
    )
    text += entry(f"{result} wrap_{name}", f"runtime_looked_up(API_{name})")
    for major, version in RUNTIME_VERSIONS.items():
        real = f"runtime_function(API_{name}, {major}, __builtin_return_address(0))"
        text += entry(f"EXPORT {result} linked{major}_{name}", real)
        text += f'__asm__(".symver linked{major}_{name}, {name}@{version}");\n'
    return text


def write_outputs(functions: list[Function], folder: Path) -> None:
    drivers = [function for function in functions if not function.is_runtime]
    structs = "".join(
        f"struct words{n} {{ word w[{n}]; }};\n" for n in sorted({*STRUCT_WORDS.values()})
    )
    preamble = '#include "hook/wrapper.h"\n' + structs
    outputs = {
        "api_list.h": "#pragma once\nenum {\n"
        + "".join(f"    API_{function.name},\n" for function in functions)
        + f"    API_COUNT,\n    DRIVER_API_COUNT = {len(drivers)},\n"
        + f"    API_NAME_SIZE = {max(len(function.name) for function in functions) + 1},\n}};\n",
        "api_names.c": '#include "base/api.h"\nconst char api_names[API_COUNT][API_NAME_SIZE] = {\n'
        + "".join(f'    "{function.name}",\n' for function in functions)
        + "};\n",
        "driver_wrappers.c": preamble + "".join(map(driver_wrapper, drivers)),
        "runtime_wrappers.c": preamble + "".join(map(runtime_wrappers, functions[len(drivers) :])),
        "driver_exports.inc": "".join(
            f"driver_export {f.name}, {i}\n" for i, f in enumerate(drivers)
        ),
        "wrapper_offsets.inc": "".join(
            f".long wrap_{f.name} - wrapper_offsets\n" for f in functions
        ),
    }
    for name, text in outputs.items():
        (folder / name).write_text("/* Generated by scripts/generate_wrappers.py. */\n" + text)


if __name__ == "__main__":
    if len(sys.argv) != 5:
        sys.exit(__doc__)
    compiler, include, table, output = sys.argv[1:]
    found = collect(read_functions(compiler, Path(include)), read_table(Path(table)))
    write_outputs(found, Path(output))
