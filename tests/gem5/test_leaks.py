"""Gadgets in the kernel. `perspective leak-test` runs the whole matrix; these are its corners."""

import pytest

from perspective_sim.cli.main import main
from perspective_sim.config.cases import load_cases
from perspective_sim.config.machine import load_machine
from perspective_sim.config.scheme import load_scheme
from perspective_sim.engines.engine import Trial
from perspective_sim.engines.supervisor import Watch
from perspective_sim.studies.leaks import runner, stage
from perspective_sim.studies.leaks.matrix import Matrix

pytestmark = pytest.mark.gem5


def test_the_dsv_stops_an_active_attack_and_the_isv_a_passive_one(tmp_path):
    cases = ["no-attack", "bounds-slab", "indirect-branch"]
    chosen = ["--scheme", "dsv-only,perspective", "--case", ",".join(cases)]
    assert main(["leak-test", *chosen, "--out", str(tmp_path)]) == 0
    columns = Matrix.load(tmp_path).schemes
    assert {name: [str(column.cells[c]) for c in cases] for name, column in columns.items()} == {
        "unsafe": ["stopped", "READ", "READ"],
        "dsv-only": ["stopped", "stopped", "READ"],
        "perspective": ["stopped", "stopped", "stopped"],
    }


@pytest.mark.parametrize(
    ("case", "fault"),
    [
        ("owner-change", "no-page-invalidate"),
        ("denied-live", "no-isv-invalidate"),
        ("shrunk-live", "no-isv-invalidate"),
    ],
)
def test_it_is_the_invalidation_that_reaches_the_other_core(engine, tmp_path, case, fault):
    guest = stage.guest_for(load_scheme("perspective"))
    trial = Trial(guest, load_machine("paper-classic"), "perspective", tmp_path)
    words = load_cases()[case].play
    [cells] = runner.perform(engine, [trial], {"on": words, "off": f"{words} {fault}"}, Watch(900))
    assert (cells["on"].leaks, cells["off"].leaks) == (False, True)
