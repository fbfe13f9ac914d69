import pytest
from harness import machines
from harness.places import EMULATOR


def pytest_addoption(parser):
    parser.addoption("--gpu", action="store_true", help="use the real driver")
    parser.addoption(
        "--only-build", action="store_true", help="fill build/kit for --gpu; run nothing"
    )
    parser.addoption("--arch", type=int, default=90, help="the GPU that --only-build builds for")
    parser.addoption("--update-golden", action="store_true", help="rewrite tests/golden")


def pytest_configure(config):
    config.addinivalue_line("markers", "any_driver: runs on the simulated driver and on a real one")
    config.addinivalue_line("markers", "real_gpu: runs only with --gpu")
    config.addinivalue_line("markers", "whole_gpu: needs most of the GPU's memory to itself")
    config.addinivalue_line("markers", "native: cannot run under emulation")
    config.gpu = {}
    if config.getoption("--only-build"):
        config.gpu = {"simulated": False, "only_build": True, "arch": config.getoption("--arch")}
    elif config.getoption("--gpu"):
        try:
            arch, cuda, count = machines.real_gpu()
        except OSError as error:
            raise pytest.UsageError(f"these tests need a working GPU: {error}") from error
        config.gpu = {"simulated": False, "arch": arch, "cuda": cuda, "gpu_count": count}


def pytest_collection_modifyitems(config, items):
    def wanted(item):
        marks = {mark.name for mark in item.iter_markers()}
        if EMULATOR and "native" in marks:
            return False
        return bool(marks & {"any_driver", "real_gpu"}) if config.gpu else "real_gpu" not in marks

    config.hook.pytest_deselected(items=[item for item in items if not wanted(item)])
    items[:] = filter(wanted, items)


@pytest.fixture
def machine(request, tmp_path):
    return machines.Machine(tmp_path, **request.config.gpu)
