"""Writes a wrapper for each function. shim/intercept/routes/wrapper.h has all that they use."""

from call_table import MEANING_OF_TYPE, STRUCT_WORDS, Function

RUNTIME_VERSIONS = {11: "libcudart.so.11.0", 12: "libcudart.so.12", 13: "libcudart.so.13"}
HANDLE_KINDS = {
    "context": "HANDLE_CONTEXT",
    "stream": "HANDLE_STREAM",
    "event": "HANDLE_EVENT",
    "end_event": "HANDLE_EVENT",
    "function": "HANDLE_FUNCTION",
    "module": "HANDLE_MODULE",
}


def argument(function: Function, meaning: str) -> str | None:
    """A C expression for the argument with this meaning."""
    index = function.index_of(meaning)
    if index is None and meaning == "stream" and (config := argument(function, "config")):
        return f"stream_of_launch({config})"
    if meaning == "blocks" and (config := argument(function, "config")):
        return f"blocks_of_launch({config})"
    if meaning == "blocks" and (grid := function.index_of("grid")) is not None:
        return f"blocks_in(a{grid}, a{grid + 1}, a{grid + 2})"
    return None if index is None else f"a{index}"


def call_literal(function: Function) -> str:
    words = []
    for index, each in enumerate(function.arguments):
        if each.passed_as.startswith("struct"):
            words += [f"a{index}.w[{word}]" for word in range(each.words)]
        else:
            words.append(f"a{index}" if each.passed_as == "word" else f"bits_of(a{index})")
    listed = ", ".join(words) or "0"
    return f"(struct call){{.api = API_{function.name}, .words = (const word[]){{{listed}}}}}"


def hook_call(function: Function, hook: str, call: str) -> str:
    """Fills in `name(stream,began)`. A meaning that the function lacks is 0."""
    name, _, listed = hook.rstrip(")").partition("(")
    special = {"call": f"(&{call})", "began": "began", "result": "result", "code": "code"}
    special |= {"api": f"API_{function.name}", "pending": "&pending"}
    special |= {"caller": "__builtin_return_address(0)"}
    values = []
    for meaning in filter(None, listed.split(",")):
        value = special.get(meaning) or argument(function, meaning.lstrip("&")) or "0"
        value = f"&{value}" if meaning.startswith("&") else value
        is_per_thread = meaning == "stream" and function.name != function.plain_name
        values.append(f"per_thread_stream({value})" if is_per_thread else value)
    return f"{name}({', '.join(values)});"


def signature(function: Function) -> tuple[str, list[str], list[str]]:
    """The result type, the parameters and the arguments."""
    result = "word" if "pointer" in function.attributes else "int"
    names = [f"a{index}" for index in range(len(function.arguments))]
    parameters = [f"{each.passed_as} a{index}" for index, each in enumerate(function.arguments)]
    return result, parameters, names


def handle_checks(function: Function, call: str) -> tuple[list[str], list[str]]:
    """Before the call, look for destroyed handles. After it, note that those it gave are alive."""
    destroyed = [
        f"destroyed_holds({kind}, {value})"
        for meaning, kind in HANDLE_KINDS.items()
        if (value := argument(function, meaning))
    ]
    before = [f"if (UNLIKELY({' || '.join(destroyed)}))", f"    dead_handle_passed(&{call});"]
    after = [
        f"handle_returned({HANDLE_KINDS[meaning]}, a{index});"
        for index, each in enumerate(function.arguments)
        if each.declaration and each.declaration.stars == 1 and not each.meaning
        if (meaning := MEANING_OF_TYPE.get(each.declaration.base)) in HANDLE_KINDS
        if meaning != "context" and not each.declaration.is_const
    ]
    return before if destroyed else [], after


def watched(function: Function, lines: list[str]) -> list[str]:
    """Brackets a driver function's whole body, for the watcher of hangs."""
    if "exclusive" in function.attributes:
        lines = [
            "bool excludes = queries_exclude();",
            *lines,
            "if (excludes)",
            "    queries_allow();",
        ]
    if "instant" in function.attributes:
        return lines
    subject = next(
        filter(function.has, ("event", "function", "graph", "context", "module")), "none"
    )
    begin = hook_call(function, f"pending_begin(pending,api,stream,{subject})", "")
    start = ["struct pending_call pending;", f"bool is_pending = {begin}"]
    return [*start, *lines, "if (is_pending)", "    pending_end(&pending, code);"]


def body(function: Function, real: str) -> list[str]:
    result, _, names = signature(function)
    hooks = function.attributes
    types = ", ".join(each.passed_as for each in function.arguments) or "void"
    forward = f"(({result} (*)({types})){real})({', '.join(names)})"
    # A literal in each rare branch costs nothing on the usual path, as a shared variable would.
    call = call_literal(function)
    noted = "call" if "before" in hooks else call
    lines = [f"struct call call = {call};"] if "before" in hooks else []
    lines += [f"{hook}(&call);" for hook in hooks.get("before", [])]
    before, on_success = ([], []) if function.is_runtime else handle_checks(function, call)
    lines += before
    lines += [hook_call(function, hook, call) for hook in hooks.get("enter", [])]
    if "began" in hooks:
        lines.append(f"uint64_t began = {hook_call(function, hooks['began'][0], call)}")
    for hook in hooks.get("capturing", []):
        on_success += ["if (UNLIKELY(is_anything_capturing()))", f"    record({hook}, &{call});"]
    for hook in hooks.get("watching", []):
        on_success += ["if (watches_for_hangs())", f"    record({hook}, &{call});"]
    on_success += [hook_call(function, hook, call) for hook in hooks.get("after", [])]
    on_success += [f"record({hook}, &{noted});" for hook in hooks.get("record", [])]

    if "void" in hooks or "pointer" in hooks:
        return [*lines, f"{result} result = {forward};", *on_success, "return result;"]
    if function.is_runtime:
        lines += [f"int outer = runtime_enter(API_{function.name});", f"int code = {forward};"]
        lines += ["if (UNLIKELY(runtime_leave(outer, code)))"]
        lines += [f"    runtime_returned(&{call}, code);"]
    else:
        lines += [f"int code = {forward};"]
        lines += [hook_call(function, hook, call) for hook in hooks.get("leave", [])]
        lines += ["if (UNLIKELY(needs_attention(code)))"]
        lines += [f"    code = driver_returned(&{call}, code);"]
    if on_success:
        lines += ["if (LIKELY(!code)) {", *[f"    {line}" for line in on_success], "}"]
    return [*(lines if function.is_runtime else watched(function, lines)), "return code;"]


def definition(head: str, parameters: list[str], lines: list[str]) -> str:
    indented = "".join(f"    {line}\n" for line in lines)
    return f"{head}({', '.join(parameters) or 'void'}) {{\n{indented}}}\n"


def heat(function: Function) -> str:
    return "HOT " if "hot" in function.attributes else ""


def driver_wrapper(function: Function) -> str:
    result, parameters, _ = signature(function)
    real = f"driver_function(API_{function.name})"
    return definition(
        f"{heat(function)}{result} wrap_{function.name}", parameters, body(function, real)
    )


def query_entry(function: Function, head: str, major: int) -> str:
    """The watched way is a function of its own, so that the usual one needs no stack frame."""
    name = function.name
    where = f"API_{name}, {major}, caller"
    unused = ", 0" * (len(function.arguments) - 1)
    watched = f"call_{name}(a0{unused}, runtime_function({where}))"
    return definition(
        f"NOINLINE static int watched{major}_{name}",
        ["word a0", "const void *caller"],
        [f"return runtime_note_answer({watched}, {major}, caller);"],
    ) + definition(
        head,
        ["word a0"],
        [
            "const void *caller = __builtin_return_address(0);",
            f"int (*real)(word) = runtime_function_that_cannot_fail({where});",
            f"return LIKELY(real && a0) ? real(a0) : watched{major}_{name}(a0, caller);",
        ],
    )


def runtime_wrappers(function: Function) -> str:
    """One body, one entry for each runtime's symbol version, and one for dlsym's callers."""
    name = function.name
    result, parameters, arguments = signature(function)

    def entry(head: str, real: str) -> str:
        call = f"return call_{name}({', '.join([*arguments, real])});"
        return definition(head, parameters, [call])

    head = f"{heat(function)}static {result} call_{name}"
    text = definition(head, [*parameters, "void *real"], body(function, "real"))
    text += entry(f"{result} wrap_{name}", f"runtime_looked_up(API_{name})")
    for major, version in RUNTIME_VERSIONS.items():
        finder = "runtime_function_inline" if heat(function) else "runtime_function"
        real = f"{finder}(API_{name}, {major}, __builtin_return_address(0))"
        head = f"{heat(function)}EXPORT {result} linked{major}_{name}"
        is_query = "ASKS_CURRENT" in function.attributes.get("is", [])
        text += query_entry(function, head, major) if is_query else entry(head, real)
        text += f'__asm__(".symver linked{major}_{name}, {name}@{version}");\n'
    return text


def write_wrappers(functions: list[Function]) -> dict[str, str]:
    drivers = [function for function in functions if not function.is_runtime]
    preamble = '#include "intercept/routes/wrapper.h"\n' + "".join(
        f"struct words{n} {{ word w[{n}]; }};\n" for n in sorted({*STRUCT_WORDS.values()})
    )
    recorders = {
        name
        for function in functions
        for hook in ("record", "watching")
        for name in function.attributes.get(hook, [])
    }
    preamble += "".join(f"recorder {name};\n" for name in sorted(recorders))
    return {
        "driver_wrappers.c": preamble + "".join(map(driver_wrapper, drivers)),
        "runtime_wrappers.c": preamble + "".join(map(runtime_wrappers, functions[len(drivers) :])),
        "driver_exports.inc": "".join(
            f"driver_export {function.name}, {api}\n" for api, function in enumerate(drivers)
        ),
        "wrapper_offsets.inc": "".join(
            f".long wrap_{function.name} - wrapper_offsets\n" for function in functions
        ),
    }
