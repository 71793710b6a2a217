"""The corners of the leak matrix, on the qemu engine."""

import pytest

from perspective_sim.cli.main import main
from perspective_sim.leaks.matrix import Matrix


@pytest.mark.guest
def test_the_dsv_stops_an_active_attack_and_the_isv_a_passive_one(tmp_path):
    cases = ["bounds-slab", "indirect-branch"]
    chosen = ["--scheme", "fence,dsv-only,perspective", "--case", ",".join(cases) + ",store-bypass"]
    assert main(["leak-test", "--engine", "qemu", *chosen, "--out", str(tmp_path)]) == 0
    matrix = Matrix.load(tmp_path)
    assert {n: [str(column.cells[c]) for c in cases] for n, column in matrix.schemes.items()} == {
        "unsafe": ["LEAKS", "LEAKS"],
        "fence": ["stopped", "stopped"],
        "dsv-only": ["stopped", "LEAKS"],
        "perspective": ["stopped", "stopped"],
    }
    assert "cannot express store-bypass" in matrix.render()
