import tarfile
from pathlib import Path

import pytest

from perspective_sim.config.machine import load_machine
from perspective_sim.config.scheme_file import load_scheme
from perspective_sim.config.workload import load_workload
from perspective_sim.engines.engine import Trial
from perspective_sim.engines.gem5 import binary
from perspective_sim.engines.gem5.engine import Gem5Engine
from perspective_sim.guest import image
from perspective_sim.guest.job import script_guest

PROBES = load_workload(str(Path(__file__).parent / "probes"))


@pytest.fixture(scope="session")
def engine():
    return Gem5Engine(binary.find())


@pytest.fixture
def trial(built_kernel, tmp_path):
    """A trial of a script, with each program of probes/ that it names."""
    probes = image.root_archive(PROBES)

    def make(script, *settings, policy="unsafe", boot="unsafe"):
        with tarfile.open(probes) as tar:
            named = [name for name in PROBES.programs if name in script]
            files = {name: tar.extractfile(f"bin/{name}").read() for name in named}
        options = load_scheme(boot).kernel_options
        guest = script_guest(built_kernel, options, script, files)
        return Trial(guest, load_machine("paper", settings), policy, tmp_path)

    return make
