import tarfile
from pathlib import Path

import pytest

from perspective_sim.build import image
from perspective_sim.config.machine import load_machine
from perspective_sim.config.scheme import load_scheme
from perspective_sim.config.workload import load_workload
from perspective_sim.engines import gem5_binary
from perspective_sim.engines.engine import Trial
from perspective_sim.engines.gem5 import Gem5Engine
from perspective_sim.guest.job import script_guest


@pytest.fixture(scope="session")
def engine():
    return Gem5Engine(gem5_binary.find())


@pytest.fixture
def trial(built_kernel, tmp_path):
    """A trial of a script, with those programs of probes/ that it names."""
    probes = image.root_archive(load_workload(str(Path(__file__).parent / "probes")))

    def make(script, *settings, policy="unsafe", boot="unsafe"):
        with tarfile.open(probes) as tar:
            named = (name for name in ("latency", "gadget") if f"/{name}" in script)
            files = {name: tar.extractfile(f"bin/{name}").read() for name in named}
        options = load_scheme(boot).kernel_options
        guest = script_guest(built_kernel, options, script, files)
        return Trial(guest, load_machine("paper", settings), policy, tmp_path)

    return make
