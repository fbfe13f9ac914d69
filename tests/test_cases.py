"""Each staged failure gets its diagnosis and its golden report, and each of its fixes works."""

import pytest
from cases import CASES
from harness import golden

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
    if case.status is None:
        run = machine.run(*command, **variables)
    else:
        run = machine.run_unharmed(*command, **variables)
        assert run.status == case.status, run.stdout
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
            assert machine.targets(fix.advice) in run.stderr
    if case.source.endswith(".cu") and not case.in_library:
        assert all(finding["call"].startswith("cuda") for finding in run.findings)
        assert run.findings[0]["stack"][0]["file"].endswith((case.library or "?", case.source))
    if runtime == case.runtimes[0] and is_like_simulation(machine) and not case.says:
        text = golden.normalize(run.stderr, machine.folder, case.varying)
        golden.compare(case.name, text, request.config.getoption("--update-golden"))


@pytest.mark.parametrize(
    ("case", "fix", "runtime"),
    [
        pytest.param(case, fix, runtime, id=f"{case.name}-{index}-{runtime}", marks=marks(case))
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
    run = machine.run_silent(program, *(fix.arguments or case.arguments), **variables)
    assert run.stderr == ""
    if not machine.simulated:
        assert run.stdout in ("done\n", "sum = 32, expected 32\n")


@pytest.mark.any_driver
@pytest.mark.parametrize("scenario", ["legal", "reused_addresses"])
def test_legal_use_of_contexts_is_silent(machine, scenario):
    machine.run_silent(machine.build("contexts.c"), scenario)
