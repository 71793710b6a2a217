"""Which stretches of a run gem5 simulates, and one measurement from theirs.

It leaves out what lies between the timed samples, and all but some windows of a long sample.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from perspective_sim.engines.engine import Measurement, Region
from perspective_sim.engines.qemu.stopping import Marker, Stop
from perspective_sim.results.record import SKIPPED

# In instructions.
WARM_UP = 1_000_000  # before whatever is timed, since only the L2 starts warm
WINDOW = 1_500_000
WINDOWS = 6  # in a sample that is longer than they and their warm-ups
LONGEST_WHOLE = WINDOWS * (WARM_UP + WINDOW)
GOLDEN_RATIO = 0.618  # its multiples spread evenly


@dataclass(frozen=True)
class Window:
    region: int
    of_instructions: int  # the length of its sample
    warm_up: int = WARM_UP
    instructions: int = WINDOW


@dataclass(frozen=True)
class Stretch:
    """It ends with so many of the workload's markers, or with its window, or else with the job."""

    start: Stop = Stop()  # noqa: RUF009 (it is frozen)
    markers: int | None = None
    window: Window | None = None


def _spans(markers: Sequence[Marker]) -> Iterator[range]:
    """The indices of the markers, split wherever no region is open."""
    first, begun = 0, set[int]()
    for index, marker in enumerate(markers):
        begun = begun | {marker.region} if marker.begins else begun - {marker.region}
        if not begun or index == len(markers) - 1:
            yield range(first, index + 1)
            first = index + 1


def _windows(index: int, begin: Marker, end: Marker, seed: int) -> Iterator[Stretch]:
    length = end.instructions - begin.instructions
    window = Window(begin.region, length)
    # QEMU's second run may be a little shorter than its first, so no window is at the very end.
    spacing = 0.95 * (length - WARM_UP - WINDOW) / WINDOWS
    phase = (0.5 + seed * GOLDEN_RATIO) % 1
    for number in range(WINDOWS):
        offset = round((number + phase) * spacing)
        yield Stretch(Stop(markers=index + 1, instructions=offset), window=window)


def plan(markers: Sequence[Marker], seed: int) -> list[Stretch]:
    """From the markers of the whole job, in the order of time."""
    stretches: list[Stretch] = []
    for span in _spans(markers):
        first, last = markers[span[0]], markers[span[-1]]
        gap = first.instructions - (markers[span[0] - 1].instructions if span[0] else 0)
        is_sample = len(span) == 2 and not last.begins
        if is_sample and last.instructions - first.instructions > LONGEST_WHOLE:
            stretches += _windows(span[0], first, last, seed)
        elif stretches and (before := stretches[-1]).markers and gap <= 2 * WARM_UP:
            stretches[-1] = replace(before, markers=before.markers + len(span))
        elif gap > WARM_UP or not stretches:
            start = Stop(markers=span[0], instructions=max(gap - WARM_UP, 0))
            stretches.append(Stretch(start, len(span)))
        else:
            # It follows a long sample at once, so its warm-up is the end of that.
            long = markers[span[0] - 1].instructions - markers[span[0] - 2].instructions
            start = Stop(markers=span[0] - 1, instructions=long - WARM_UP)
            stretches.append(Stretch(start, len(span) + 1))
    return stretches or [Stretch()]


def _joined(regions: Sequence[Region]) -> Region:
    counters: Counter[str] = Counter()
    for region in regions:
        counters.update(region.counters)
    return Region(samples=[s for region in regions for s in region.samples], counters=counters)


def _extrapolated(windows: Region, instructions: int) -> Region:
    seen = windows.counters["instructions"]
    counters = {name: round(n * instructions / seen) for name, n in windows.counters.items()}
    counters[SKIPPED] = instructions - seen
    return Region(samples=[round(sum(windows.samples) * instructions / seen)], counters=counters)


def combined(stretches: Sequence[Stretch], measured: Sequence[Measurement]) -> Measurement:
    def sample_of(pair: tuple[Stretch, Measurement]) -> tuple[int, Window | None]:
        return pair[0].start.markers, pair[0].window

    parts: dict[int, list[Region]] = {}
    for (_, window), pairs in groupby(zip(stretches, measured, strict=True), sample_of):
        found = [item for _, measurement in pairs for item in measurement.regions.items()]
        if window:
            windows = _joined([region for _, region in found])
            found = [(window.region, _extrapolated(windows, window.of_instructions))]
        for number, region in found:
            parts.setdefault(number, []).append(region)
    return Measurement(
        regions={number: _joined(regions) for number, regions in parts.items()},
        hardware=measured[0].hardware,
        cycles=sum(each.cycles for each in measured),
        instructions=sum(each.instructions for each in measured),
        counters=_joined([Region(samples=[], counters=m.counters) for m in measured]).counters,
        host_seconds=sum(each.host_seconds for each in measured),
    )
