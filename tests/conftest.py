import os

import pytest
from hypothesis import settings

import isvgen
from perspective_sim.build import kernel

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gem5") and not os.environ.get("GEM5"):
        pytest.skip("$GEM5 names no gem5 binary")


@pytest.fixture(scope="session")
def built_kernel():
    return kernel.build()


@pytest.fixture(scope="session")
def kernel_image(built_kernel):
    return isvgen.KernelImage(built_kernel.vmlinux)
