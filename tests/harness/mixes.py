"""Stand-ins for other releases of NVIDIA's libraries."""

import sys

from .staged import Staged


def record(site, wheel, *files):
    (site / f"{wheel}.dist-info").mkdir(parents=True)
    rows = [f"{path.relative_to(site)},sha256=x,{path.stat().st_size}\n" for path in files]
    (site / f"{wheel}.dist-info/RECORD").write_text("".join(rows))


def doctor(machine, site, *options, **variables):
    staged = Staged().write(machine.folder / "root")
    arguments = ["doctor", "--python", sys.executable, *options]
    return machine.gpushim(*arguments, PYTHONPATH=site, STAGED_ROOT=staged, **variables)


def release(machine, path, *flags, is_versioned=True):
    (machine.folder / path).parent.mkdir(parents=True, exist_ok=True)
    soname = ".".join(path.split("/")[-1].split(".")[:3])
    linking = f"-Wl,-soname,{soname}" + ",--default-symver" * is_versioned
    return machine.compile("two_releases.c", linking, *flags, name=path)


def after_fix(machine, finding, command, **variables):
    export = finding["fixes"][0]["commands"][0]["text"]
    return machine.run("sh", "-c", f'{export}; exec "$@"', "sh", *command, **variables)
