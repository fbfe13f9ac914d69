"""`gpushim enable` puts this in site-packages, with a .pth file that calls `start`.

A library sees CUDA's calls only if it was preloaded, so Python starts over with it before any of
the program has run. Every Python pays for this file: it imports only what `site` already has.

PYTEST_DONT_REWRITE, since pytest takes each of the wheel's files for part of its plug-in.
"""

from __future__ import annotations

import os
import sys

MARK = b"GPUSHIM_RESTARTED"
PRELOAD = b"LD_PRELOAD"
AT_SECURE = 23
has_run = False


def read(name: str) -> bytes:
    with open(f"/proc/self/{name}", "rb", buffering=0) as file:
        return file.read()


def first_environment() -> dict[bytes, bytes]:
    """Without the changes of earlier .pth files and of Python itself, which will be made again."""
    variables: dict[bytes, bytes] = {}
    for entry in read("environ").split(b"\0"):
        name, equals, value = entry.partition(b"=")
        if name and equals:
            variables.setdefault(name, value)
    return variables


def is_starting() -> bool:
    """A running program reads .pth files too, through site.addsitedir or in a subinterpreter."""
    frame = sys._getframe()
    while frame.f_back:
        frame = frame.f_back
    if frame.f_code.co_name != "_find_and_load" or frame.f_locals.get("name") != "site":
        return False
    signals = __import__("_signal")
    # Raises ValueError anywhere but in the main thread of the main interpreter.
    signals.set_wakeup_fd(signals.set_wakeup_fd(-1))
    return not sys.flags.no_site


def can_restart(variables: dict[bytes, bytes]) -> bool:
    """A program that embeds Python has been running for a while, and must not start over."""
    program = os.path.basename(os.readlink("/proc/self/exe"))
    words = memoryview(read("auxv")).cast("L")
    return (
        program.rstrip("dmt").rstrip("0123456789.") in ("python", "platform-python")
        and os.path.samefile("/proc/self/exe", sys.executable)
        and not any(words[at] == AT_SECURE and words[at + 1] for at in range(0, len(words) - 1, 2))
        and b"/vgpreload_" not in variables.get(PRELOAD, b"")  # exec would leave valgrind
        and len(read("cmdline")) != 4096  # where Linux before 4.2 cuts it
    )


def loads(library: bytes, preloaded: bytes, proven: str) -> bool:
    """`enable` tried one file with one glibc. Any other pair might keep Python from starting."""
    file, libc = os.stat(library), os.confstr("CS_GNU_LIBC_VERSION")
    if not libc or os.statvfs(library).f_flag & os.ST_NOEXEC or not os.access(library, os.R_OK):
        return False
    if proven == f"{file.st_size} {int(file.st_mtime)} {libc}":
        return True
    reader, writer = os.pipe()
    child = os.fork()
    if not child:
        try:
            os.dup2(writer, 1)
            os.dup2(writer, 2)
            os.execve(sys.executable, [sys.executable, "-V"], {**os.environb, PRELOAD: preloaded})
        finally:
            os._exit(1)
    os.close(writer)
    with open(reader, "rb") as output:
        said = output.read()
    return not os.waitpid(child, 0)[1] and said.startswith(b"Python") and said.count(b"\n") == 1


def restart(variables: dict[bytes, bytes], added: bytes) -> None:
    """`added` is empty if the library is preloaded already, and only lacks its watcher."""
    variables[MARK] = b"%d:%s:%s" % (os.getpid(), read("comm")[:-1].hex().encode(), added)
    if added:
        # Ahead of other preloads, since one that wraps dlsym may go straight on to libc's.
        variables[PRELOAD] = added + b":" + variables[PRELOAD] if PRELOAD in variables else added
    os.execve(sys.executable, read("cmdline").split(b"\0")[:-1], variables)


def restart_with(library: bytes, proven: str, variables: dict[bytes, bytes]) -> None:
    # LD_PRELOAD cannot take these characters, so such a directory is named by a descriptor.
    if not set(library) & set(b" :$"):
        if loads(library, library, proven):
            restart(variables, library)
        return
    import fcntl

    opened = os.open(os.path.dirname(library), os.O_PATH)
    directory = fcntl.fcntl(opened, fcntl.F_DUPFD, 3)
    os.close(opened)
    try:
        preloaded = b"/proc/self/fd/%d/%s" % (directory, os.path.basename(library))
        if loads(library, preloaded, proven):
            restart(variables, preloaded)
    finally:
        os.close(directory)


def undo_restart(name: bytes, added: bytes) -> None:
    """Children get the environment that they always got. Those that are Python restart too."""
    os.environb.pop(MARK, None)
    if added and os.environb.get(PRELOAD) == added:
        del os.environb[PRELOAD]
    elif added and PRELOAD in os.environb:
        os.environb[PRELOAD] = os.environb[PRELOAD].replace(added + b":", b"", 1)
    if added.startswith(b"/proc/self/fd/") and os.path.exists(added):
        os.close(int(added.split(b"/")[4]))
    if read("comm")[:-1] != name:  # a script with a #! line is named after itself
        try:
            with open("/proc/self/comm", "wb", buffering=0) as comm:
                comm.write(name)
        except OSError:
            pass  # some sandboxes do not allow it


def watch(library: bytes, proven: str) -> None:
    variables = first_environment()
    if variables.get(b"GPUSHIM_LEVEL", b"").lower() == b"off" or not is_starting():
        return
    mark = variables.get(MARK, b"").split(b":")
    if len(mark) == 3 and mark[0] == b"%d" % os.getpid():
        undo_restart(bytes.fromhex(mark[1].decode()), mark[2])
    elif PRELOAD in variables and b"/libgpushim.so" in read("maps"):
        if b"GPUSHIM_RUN" not in variables and can_restart(variables):
            restart(variables, b"")
    elif can_restart(variables):
        restart_with(library, proven, variables)


def is_kernel() -> bool:
    """By its module, or by the connection file that Jupyter gives to any kernel."""
    words = read("cmdline")
    paths = [word.rpartition(b"/") for word in words.split(b"\0")]
    return (
        b"-m\0ipykernel\0" in words
        or b"kernel_launcher" in words
        or any(name.startswith(b"kernel-") and name.endswith(b".json") for _, _, name in paths)
    )


def start(library: bytes, proven: str) -> None:
    """`library` may be relative to this directory. In a venv, `site` calls this twice."""
    global has_run
    if has_run:
        return
    has_run = True
    try:
        watch(os.path.normpath(os.path.join(os.fsencode(__file__), b"..", library)), proven)
        if is_kernel():
            __import__("gpushim_notebook").wait_for_shell()
    except Exception:
        pass  # the program runs unwatched, as it would have without this file
