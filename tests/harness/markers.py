"""Lines of a C program that a report must name end in a marker comment."""

from .places import ROOT


def marked_line(source, marker):
    lines = enumerate((ROOT / "tests/programs" / source).read_text().splitlines(), 1)
    (number,) = [at for at, line in lines if line.endswith(f"/* {marker} */")]
    return f"{source}:{number}"
