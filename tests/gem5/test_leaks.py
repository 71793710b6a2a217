"""Gadgets in the kernel. `perspective leak-test` runs the whole matrix; these are its corners."""

import pytest

from perspective_sim.cli.main import main
from perspective_sim.config.cases import load_cases
from perspective_sim.config.machine import load_machine
from perspective_sim.config.scheme_file import load_scheme
from perspective_sim.engines.engine import Trial
from perspective_sim.engines.supervisor import Watch
from perspective_sim.studies.leaks import runner, stage
from perspective_sim.studies.leaks.matrix import Matrix

pytestmark = pytest.mark.gem5


def leaks(out, engine, schemes, cases):
    chosen = ["--engine", engine, "--scheme", schemes, "--case", ",".join(cases)]
    assert main(["leak-test", *chosen, "--out", str(out)]) == 0
    columns = Matrix.load(out).schemes
    return {name: [column.cells[case] for case in cases] for name, column in columns.items()}


def test_the_dsv_stops_an_active_attack_and_the_isv_a_passive_one_on_both_engines(tmp_path):
    chosen = ("dsv-only,perspective", ["no-attack", "bounds-slab", "indirect-branch"])
    gem5, qemu = (leaks(tmp_path / engine, engine, *chosen) for engine in ("gem5", "qemu"))
    assert {name: list(map(str, cells)) for name, cells in gem5.items()} == {
        "unsafe": ["stopped", "READ", "READ"],
        "dsv-only": ["stopped", "stopped", "READ"],
        "perspective": ["stopped", "stopped", "stopped"],
    }
    for name, cells in gem5.items():
        assert [cell.leaks for cell in qemu[name]] == [cell.leaks for cell in cells], name


def test_the_default_stops_what_branches_and_loads_alone_let_through(tmp_path):
    found = leaks(tmp_path, "gem5", "perspective,perspective-weak", ["store-bypass", "store"])
    assert {name: [cell.leaks for cell in cells] for name, cells in found.items()} == {
        "unsafe": [True, True],
        "perspective": [False, False],
        "perspective-weak": [True, True],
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
