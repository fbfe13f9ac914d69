"""GoogleTest, ctest and other runners: the current test, its result, and annotations."""

import re
import subprocess

import pytest
from harness import toolkits
from harness.places import ROOT

pytestmark = pytest.mark.native
GATE = ("run", "--fail-on-finding", "--")
SAME_NAME = "--gtest_also_run_disabled_tests --gtest_filter=DISABLED_SameName.Launches"


@pytest.fixture
def suite(machine):
    return machine.build("gtest_suite.cu", parts=["-l:libgtest_main.a", "-l:libgtest.a"])


def reports(run):
    print(run.stderr)
    return run.stderr.split("gpushim: error")[1:]


@pytest.mark.thorough
@pytest.mark.parametrize("stripped", [False, True], ids=["named", "stripped"])
def test_googletest_failures_have_their_own_findings(machine, suite, stripped):
    run = machine.gpushim(*GATE, toolkits.stripped(suite) if stripped else suite)
    wide, bad_free = sorted(reports(run), key=lambda text: "BadFree" in text)
    assert ("2048" in wide, "Broken.WideBlock" in wide, "Broken.BadFree" in bad_free) == (True,) * 3
    assert not re.search("4096|Negative|earlier", run.stderr)


@pytest.mark.thorough
def test_green_googletest_suite_passes_the_gate_unchanged(machine, suite):
    command = [suite, "--gtest_filter=-Broken.*", "--gtest_print_time=0"]
    run = machine.gpushim(*GATE, *command)
    assert (run.status, run.stderr) == (0, "")
    assert run.stdout == machine.run(*command, preload=False).stdout


def gate_of_disabled(machine, suite, name, *options):
    only = ["--gtest_also_run_disabled_tests", f"--gtest_filter=DISABLED_{name}.*"]
    run = machine.gpushim(*GATE, suite, *only, *options)
    assert "[  PASSED  ] 1 test." in run.stdout
    return run


@pytest.mark.thorough
def test_expected_error_does_not_excuse_an_unchecked_one(machine, suite):
    run = gate_of_disabled(machine, suite, "Sloppy")
    (report,) = reports(run)
    assert (run.status, "Sloppy.ProbesThenForgets" in report) == (1, True)


@pytest.mark.thorough
@pytest.mark.parametrize("style", ["fast", "threadsafe"])
def test_expected_death_passes_the_gate(machine, suite, style):
    run = gate_of_disabled(machine, suite, "LaunchDeathTest", f"--gtest_death_test_style={style}")
    assert (run.status, run.stderr) == (0, "")


@pytest.mark.thorough
@pytest.mark.parametrize(
    "script",
    ["WIDE=1 DIES=1 {test}; {test}", 'WIDE=1 MEANWHILE="env -u WIDE {test}" {test}'],
    ids=["afterwards", "meanwhile"],
)
def test_failure_is_not_excused_by_another_process_with_the_same_test(machine, suite, script):
    test = f"{suite} {SAME_NAME}"
    run = machine.gpushim("run", "--", "sh", "-c", script.format(test=test) + "; exit 1")
    assert "[  PASSED  ] 1 test." in run.stdout
    (report,) = reports(run)
    assert ("2048" in report, "SameName.Launches" in report) == (True, True)


@pytest.mark.thorough
def test_another_librarys_printf_still_gets_its_calls(machine, suite):
    other = machine.compile("marks_printf.c", name="libmarks.so")
    options = "--gtest_filter=Later.*", "--gtest_print_time=0"
    assert "<Later.Innocent" in machine.run_silent(suite, *options, ALSO_PRELOAD=other).stdout


@pytest.mark.thorough
@pytest.mark.parametrize("jobs", ["-j1", "-j3"])
def test_ctest_names_its_tests(machine, jobs):
    program = machine.build("handling.cu")
    (machine.folder / "CTestTestfile.cmake").write_text(
        f"add_test(copes {program} tunes_the_block)\n"
        f"add_test([[wide block]] {program} unchecked_launch)\n"
        f'add_test(gives_up /bin/sh -c "{program} expected_error; exit 1")\n'
    )
    found = reports(machine.gpushim("run", "--", "ctest", jobs))
    tests = [re.search(r"\n  tests +(.*)", text)[1] for text in found]
    assert tests == ["gives_up", "wide block"]
    assert "1 time, in 1 test" in found[1]


def gate_of_ctest(machine, name, command, will_fail):
    (machine.folder / "CTestTestfile.cmake").write_text(
        f"add_test({name} {command})\n"
        f"set_tests_properties({name} PROPERTIES WILL_FAIL {will_fail})\n"
    )
    return machine.gpushim(*GATE, "ctest", GPUSHIM_JSON=machine.folder / "ctest.jsonl")


# gtest_discover_tests gives ctest's test the name of GoogleTest's.
@pytest.mark.thorough
@pytest.mark.parametrize("name", ["refuses", "DISABLED_SameName.Launches"])
@pytest.mark.parametrize("ending", ["MEANWHILE=true", "DIES=1"], ids=["fails", "exits"])
def test_googletest_failure_that_ctest_expects_passes_the_gate(machine, suite, name, ending):
    run = gate_of_ctest(machine, name, f"env WIDE=1 {ending} {suite} {SAME_NAME}", will_fail=True)
    assert (run.status, run.stderr) == (0, "")
    assert "error[" not in machine.gpushim("report", "ctest.jsonl").stdout


@pytest.mark.thorough
def test_failure_under_ctest_is_not_excused_by_another_googletest(machine, suite):
    script = f"WIDE=1 DIES=1 {suite} {SAME_NAME} || {suite} {SAME_NAME} && exit 1"
    run = gate_of_ctest(machine, "DISABLED_SameName.Launches", f"sh -c [[{script}]]", False)
    (report,) = reports(run)
    assert "2048" in report
    assert "2048" in machine.gpushim("report", "ctest.jsonl").stdout


@pytest.mark.thorough
def test_ctests_expected_failure_does_not_excuse_an_unchecked_launch(machine, suite):
    only = "--gtest_also_run_disabled_tests --gtest_filter=DISABLED_Sloppy.*:Broken.BadFree"
    run = gate_of_ctest(machine, "refuses", f"{suite} {only}", will_fail=True)
    (report,) = reports(run)
    assert (run.status, "Sloppy.ProbesThenForgets" in report) == (1, True)


@pytest.mark.thorough
def test_ctests_expected_failure_does_not_excuse_a_poisoned_context(machine, suite):
    only = "--gtest_also_run_disabled_tests --gtest_filter=DISABLED_Faulting.*"
    run = gate_of_ctest(machine, "faults", f"env SIM_FAULT=700 {suite} {only}", will_fail=True)
    (report,) = reports(run)
    assert (run.status, report.startswith("[device-fault]")) == (1, True)


def test_any_runner_can_name_its_test(machine):
    run = machine.run(machine.build("handling.cu"), "ignored_result", GPUSHIM_TEST="io/case 7")
    assert [finding["test"] for finding in run.findings] == ["io/case 7"]


def test_github_gets_an_annotation_at_the_line(machine):
    program = machine.build("handling.cu")
    source = ROOT / "tests/programs/handling.cu"
    line = subprocess.check_output(["grep", "-n", "<<<1, 2048", source], text=True).split(":")[0]
    variables = {"GITHUB_ACTIONS": "true", "GITHUB_WORKSPACE": ROOT}
    run = machine.gpushim("run", "--", program, "unchecked_launch", **variables)
    (annotation,) = re.findall(r"(?m)^::error.*", run.stdout + run.stderr)
    assert annotation.startswith(f"::error file=tests/programs/handling.cu,line={line},")
    assert "::error" not in machine.gpushim("run", "--", program, "unchecked_launch").stderr
