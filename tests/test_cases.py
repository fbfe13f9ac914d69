"""Each staged failure gets its diagnosis and its golden report, and each of its fixes works."""

import pytest
from cases import CASES
from harness import golden
from harness.places import IMAGES

WITHOUT_OWN_CUDA_CODES = ("unexplained", "stale-error", "profiler-denied")


def marks(case):
    if case.only_simulated:
        return []
    return [
        pytest.mark.real_gpu if case.only_real else pytest.mark.any_driver,
        *(getattr(pytest.mark, name) for name in ("whole_gpu", "native") if getattr(case, name)),
    ]


def staging(machine, staged):
    return (
        {"STAGED_ROOT": staged.write(machine.folder / "root")}
        if staged and machine.simulated
        else {}
    )


def is_like_simulation(machine):
    return (machine.arch, machine.cuda, machine.gpu_count) == (90, 13000, 1)


def advice_in(findings):
    fixes = [fix for finding in findings for fix in finding["fixes"]]
    return "\n".join(each["text"] for fix in fixes for each in (fix, *fix["commands"]))


def build(machine, case, runtime, targets):
    if case.only_hopper and (machine.arch, machine.cuda) != (90, 13000):
        pytest.skip("its images are chosen for an sm_90 GPU under a CUDA 13.0 driver")
    if case.one_gpu and machine.gpu_count > 1:
        pytest.skip("it is staged for a machine with one GPU")
    (machine.folder / "no-compiler").mkdir()
    (machine.folder / "no-compiler/libnvidia-ptxjitcompiler.so.1").touch()
    if not case.library:
        return machine.build(case.source, runtime, targets)
    library = machine.build(
        case.library, runtime, targets, name=case.library_name, flags=["-shared"]
    )
    return machine.build(case.source, runtime, parts=[library])


@pytest.mark.parametrize(
    ("case", "runtime"),
    [
        pytest.param(case, runtime, id=f"{case.name}-{runtime}", marks=marks(case))
        for case in CASES
        for runtime in case.runtimes
    ],
)
def test_failure_is_explained(machine, request, case, runtime):
    command = [build(machine, case, runtime, case.targets), *case.arguments]
    variables = case.variables | staging(machine, case.machine)
    # A real driver makes contexts one at a time, so there only the first runtime has a bare twin.
    has_twin = case.status is not None and (machine.simulated or runtime == case.runtimes[0])
    run = (machine.run_unharmed if has_twin else machine.run)(*command, **variables)
    assert case.status in (None, run.status), run.stdout
    print(run.stderr)
    assert run.diagnoses == case.diagnoses.split()
    assert run.findings[0]["text"] in run.stderr
    assert case.says in run.stderr
    for finding in run.findings:
        if finding["code"] and finding["diagnosis"] not in WITHOUT_OWN_CUDA_CODES:
            assert (
                f"\n{finding['diagnosis']}: " in machine.gpushim("explain", finding["code"]).stdout
            )
    for fix in case.fixes:
        if not fix.runtime or runtime == case.runtimes[0]:
            assert machine.targets(fix.advice) in advice_in(run.findings)
    if case.source.endswith(".cu") and not case.in_library:
        assert all(finding["call"].startswith("cuda") for finding in run.findings)
        assert run.findings[0]["stack"][0]["file"].endswith((case.library or "?", case.source))
    if runtime == case.runtimes[0] and is_like_simulation(machine) and not case.says:
        varying = [*case.varying, *([] if machine.simulated else golden.ON_A_BUSY_GPU)]
        text = golden.normalize(run.stderr, machine.folder, varying)
        golden.compare(case.name, text, request.config.getoption("--update-golden"))


@pytest.mark.parametrize(
    ("case", "fix", "runtime"),
    [
        pytest.param(
            case,
            fix,
            runtime,
            id=f"{case.name}-{index}-{runtime}",
            marks=marks(case)
            if fix.runtime or runtime == case.runtimes[0] or case.only_real
            else [],
        )
        for case in CASES
        for index, fix in enumerate(case.fixes)
        for runtime in ([fix.runtime] if fix.runtime else case.runtimes)
    ],
)
def test_fix_works_in_silence(machine, case, fix, runtime):
    if machine.simulated and case.library == "solver_library.cu":
        pytest.skip("its size comes from a kernel, and the simulated driver runs none")
    program = build(machine, case, runtime, fix.targets or case.targets)
    variables = case.variables | fix.variables | staging(machine, fix.machine or case.machine)
    start = machine.run_unharmed if machine.simulated else machine.run
    run = start(program, *(fix.arguments or case.arguments), **variables)
    assert (run.status, run.findings, run.stderr) == (0, [], ""), run.stdout
    if not machine.simulated:
        assert run.stdout in ("done\n", "sum = 32, expected 32\n")


@pytest.mark.any_driver
@pytest.mark.parametrize("scenario", ["legal", "reused_addresses"])
def test_legal_use_of_contexts_is_silent(machine, scenario):
    machine.run_silent(machine.build("contexts.c"), scenario)


@pytest.mark.any_driver
def test_driver_answers_as_a_real_one_was_recorded_to(machine):
    """The simulated driver shares the shim's can-it-run rules, so only this table tests them."""
    if not is_like_simulation(machine):
        pytest.skip("the table is that of an sm_90 GPU under a CUDA 13.0 driver")
    rows = (IMAGES / "outcomes.tsv").read_text().splitlines()[1:]
    paths = [IMAGES / row.split()[0] for row in rows]
    run = machine.run(machine.build("load_each.c"), *paths, preload=False)
    assert run.stdout.splitlines() == rows
