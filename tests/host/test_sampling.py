"""Which stretches of a run gem5 simulates, and the measurement that it makes of them."""

from itertools import accumulate

import pytest
from hypothesis import given
from hypothesis import strategies as st

from perspective_sim.engines.engine import Measurement, Region
from perspective_sim.engines.gem5 import sampling
from perspective_sim.engines.gem5.sampling import LONGEST_WHOLE, WARM_UP, WINDOW, WINDOWS, Stretch
from perspective_sim.engines.qemu.stopping import Marker, Stop

MILLION = 1_000_000
LENGTHS = st.sampled_from([10, WARM_UP, 3 * WARM_UP, LONGEST_WHOLE, 100 * MILLION])


def markers_of(*samples):
    """Each sample is the gap before it and its length. Their regions alternate."""
    times = accumulate(length for sample in samples for length in sample)
    return [Marker(i % 2 == 0, i // 2 % 2, time) for i, time in enumerate(times)]


def start_of(stretch, markers):
    passed = stretch.start.markers
    return (markers[passed - 1].instructions if passed else 0) + stretch.start.instructions


def perform(stretch, markers):
    """As gem5 would, if each instruction took two cycles."""
    if window := stretch.window:
        timed = [(window.region, window.instructions)]
    else:
        seen = markers[stretch.start.markers :][: stretch.markers]
        seen = seen[0 if seen[0].begins else 1 :]
        pairs = zip(seen[::2], seen[1::2], strict=True)
        timed = [(end.region, end.instructions - begin.instructions) for begin, end in pairs]
    regions = {}
    for number, length in timed:
        region = regions.setdefault(number, Region(samples=[], counters={"instructions": 0}))
        region.samples.append(2 * length)
        region.counters["instructions"] += length
    return Measurement(
        regions=regions, hardware={}, cycles=0, instructions=0, counters={}, host_seconds=1
    )


@given(st.lists(st.tuples(LENGTHS, LENGTHS), min_size=1, max_size=6), st.integers(0, 9))
def test_every_sample_is_measured_once_in_order_and_after_a_warm_up(samples, seed):
    markers = markers_of(*samples)
    stretches = sampling.plan(markers, seed)
    whole = sampling.combined(stretches, [perform(each, markers) for each in stretches])
    for number, region in whole.regions.items():
        lengths = [length for _, length in samples[number::2]]
        assert region.samples == [2 * length for length in lengths]
        assert region.counters["instructions"] == sum(lengths)
    assert len(whole.regions) == min(len(samples), 2)

    starts = [start_of(each, markers) for each in stretches]
    assert starts == sorted(starts)
    for stretch, start in zip(stretches, starts, strict=True):
        upcoming = markers[stretch.start.markers :]
        assert start <= upcoming[0].instructions
        if stretch.window:
            assert start + WARM_UP + WINDOW < upcoming[0].instructions
        else:
            assert (
                start == 0 or next(m for m in upcoming if m.begins).instructions >= start + WARM_UP
            )


def test_short_gaps_are_simulated_and_long_ones_and_the_end_are_not():
    markers = markers_of((100, 100), (MILLION, 100), (9 * MILLION, 100))
    assert sampling.plan(markers, 0) == [
        Stretch(Stop(), markers=4),
        Stretch(Stop(markers=4, instructions=8 * MILLION), markers=2),
    ]


def test_a_long_sample_has_other_windows_under_another_seed_and_says_what_it_skipped():
    markers = markers_of((0, 1000 * MILLION))
    stretches = sampling.plan(markers, 0)
    assert {s.start for s in stretches}.isdisjoint(s.start for s in sampling.plan(markers, 1))
    whole = sampling.combined(stretches, [perform(each, markers) for each in stretches])
    assert whole.regions[0].counters["skipped_instructions"] == 1000 * MILLION - WINDOWS * WINDOW


@pytest.mark.parametrize("length", [10, 100 * MILLION])
def test_regions_that_overlap_are_simulated_whole(length):
    nested = [
        Marker(True, 0, 0),
        Marker(True, 1, 1),
        Marker(False, 1, length),
        Marker(False, 0, length),
    ]
    assert sampling.plan(nested, 0) == [Stretch(markers=4)]
