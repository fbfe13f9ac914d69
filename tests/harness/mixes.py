"""Stand-ins for other releases of NVIDIA's libraries."""


def release(machine, path, *flags, is_versioned=True):
    (machine.folder / path).parent.mkdir(parents=True, exist_ok=True)
    soname = ".".join(path.split("/")[-1].split(".")[:3])
    linking = f"-Wl,-soname,{soname}" + ",--default-symver" * is_versioned
    return machine.compile("two_releases.c", linking, *flags, name=path)


def after_fix(machine, finding, command, **variables):
    export = finding["fixes"][0]["commands"][0]["text"]
    return machine.run("sh", "-c", f'{export}; exec "$@"', "sh", *command, **variables)
