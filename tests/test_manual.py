"""The manual, the help and the completion cover all that is public."""

import re
import subprocess

import pytest
from harness.places import COMMAND, ROOT

pytestmark = pytest.mark.native

COMMANDS = ["run", "enable", "disable", "status", "report", "inspect", "doctor", "explain"]


def page(name):
    return (ROOT / "man" / name).read_text().replace("\\-", "-")


def found_in_sources(pattern, *files):
    texts = (path.read_text() for name in files for path in (ROOT / "shim").glob(name))
    found = {match for text in texts for match in re.findall(pattern, text)}
    assert found
    return found


def help_of(*command):
    return subprocess.check_output([COMMAND, *command, "--help"], text=True)


def completions(line):
    script = """
    source "$1" && shift
    COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
    _gpushim "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
    echo "${COMPREPLY[@]}"
    """
    words = [ROOT / "scripts/completion.bash", COMMAND, *line.split(" ")]
    return set(subprocess.check_output(["bash", "-c", script, "-", *words], text=True).split())


@pytest.mark.parametrize("command", COMMANDS[:-1])
def test_every_flag_is_in_the_help_the_manual_and_the_completion(command):
    home = command.replace("disable", "enable")
    flags = {
        f"--{name}"
        for name in found_in_sources(r'"([a-z-]+)", \w+_argument', f"cli/{home}/{home}.c")
    }
    section = page("gpushim.1").split(f"\n.SH {home.upper()}")[1].split("\n.SH ")[0]
    assert set(re.findall(r"(?m)^\.TP\n\\fB(--[a-z-]+)", section)) == flags - {"--help"}
    assert set(re.findall(r"(?m)^  (?:-., |    )(--[a-z-]+)", help_of(command))) == flags
    assert completions(f"{command} --") == flags


def test_every_command_and_flag_of_gpushim_itself():
    flags = found_in_sources(r'equals\(name, "(--[a-z-]+)"', "cli/main.c")
    assert found_in_sources(r"command_(\w+)}", "cli/main.c") == set(COMMANDS) == completions("")
    assert completions("-") == flags
    assert all(f"\\fB{flag}\\fR" in page("gpushim.1") for flag in flags)
    assert re.fullmatch(
        rb"gpushim \d+\.\d+\.\d+\n", subprocess.check_output([COMMAND, "--version"])
    )


def test_completion_of_values():
    assert completions("run --level t") == {"trace"}
    assert completions("explain wrong-") == {"wrong-arch", "wrong-context"}
    assert "mkdir" in completions("run --sync -- mkdi")
    assert completions("run -- ls --") == set()


def test_every_variable_is_in_the_manual():
    variables = found_in_sources(r'\{"([A-Z_]+)", parse_', "report/output/settings.c")
    assert set(re.findall(r"(?m)^\.B GPUSHIM_(\w+)", page("libgpushim.7"))) == variables


def test_every_diagnosis_is_in_the_manual_and_is_explained():
    names = found_in_sources(r"\bDIAGNOSIS_([A-Z_]+)", "checks/*/*.c", "events/*.c", "cli/run/*.c")
    ids = {name.lower().replace("_", "-") for name in names}
    assert set(re.findall(r"(?m)^\.SS (\S+)$", page("gpushim-diagnoses.7"))) == ids
    assert completions("explain ") == ids


def test_every_json_field_is_in_the_manual():
    writers = r'\b(?:value_set\w*|finding_(?:add|set|list|add_lines))\([^,()"]+,\s+"(\w+)"'
    fields = found_in_sources(writers, "**/*.c")
    # These only pass from a process to `run`, and never reach a log.
    fields -= {"directory", "libdevice", "exiting"}
    manual = page("libgpushim.7") + page("gpushim.1")
    assert fields <= set(re.findall(r"(?m)(?:\\fB|^\.B )(\w+)", manual))


@pytest.mark.parametrize("path", sorted((ROOT / "man").iterdir()), ids=lambda path: path.name)
@pytest.mark.thorough
def test_page_is_clean(path):
    done = subprocess.run(["mandoc", "-Tlint", path], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (0, "")
