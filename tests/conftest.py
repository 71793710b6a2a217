import os
import subprocess
import sys
import zipfile

import pytest
from hypothesis import settings

import isvgen
from perspective_sim.build import kernel
from perspective_sim.config.kernel import KernelChoice
from perspective_sim.paths import ROOT

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: takes minutes more, so it needs --slow")


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the tests that take minutes")


def pytest_runtest_setup(item):
    if item.get_closest_marker("slow") and not item.config.getoption("--slow"):
        pytest.skip("it takes minutes more: pass --slow")
    if item.get_closest_marker("gem5") and not os.environ.get("GEM5"):
        pytest.skip("$GEM5 names no gem5 binary")


@pytest.fixture(scope="session")
def built_kernel():
    return kernel.build(kernel.USUAL.under(KernelChoice.of()))


@pytest.fixture(scope="session")
def kernel_with_faults():
    return kernel.build(kernel.USUAL.under(KernelChoice.of()).with_fragments("check", "test"))


@pytest.fixture(scope="session")
def kernel_image(built_kernel):
    return isvgen.KernelImage(built_kernel.vmlinux)


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """A folder with our wheel unpacked in it."""
    folder = tmp_path_factory.mktemp("site")
    build = [sys.executable, "-m", "hatchling", "build", "--target=wheel", f"--directory={folder}"]
    subprocess.run(build, cwd=ROOT, check=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder)
    return folder
