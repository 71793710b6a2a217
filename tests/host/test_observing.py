"""A run of QEMU that does not repeat is no leak."""

import pytest

from perspective_sim.engines.qemu.observing import Seen, steadily
from perspective_sim.errors import RunError


def real_paths(**runs):
    """Each play takes those real paths in turn, and must use them all up."""

    def observe(name):
        return [Seen(traces=[], order=[], committed=runs[name].pop(0), clocks=[], view_caches=[])]

    found = [seen.committed for [seen] in steadily(observe, list(runs)).values()]
    assert not any(runs.values())
    return found


def test_twins_with_one_real_path_run_once():
    assert real_paths(five=[1], twelve=[1]) == [1, 1]


def test_a_stray_run_gives_way_to_two_that_agree():
    assert real_paths(five=[1, 1], twelve=[2, 1, 1]) == [1, 1]


def test_a_real_path_that_depends_on_the_secret_stays_different():
    assert real_paths(five=[1, 1], twelve=[2, 2]) == [1, 2]


def test_a_play_that_never_repeats_fails():
    with pytest.raises(RunError, match="ran twelve in another way each of 4 times"):
        real_paths(five=[1, 1], twelve=[2, 3, 4, 5])
