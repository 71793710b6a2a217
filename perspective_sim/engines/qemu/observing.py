"""What the qemu engine sees of one play, or of one run of a program."""

from array import array
from collections.abc import Callable, Iterator, Sequence
from enum import IntEnum
from itertools import chain

from pydantic import BaseModel

from perspective_sim.engines.observation import Channels
from perspective_sim.errors import RunError

LINE_BYTES, PAGE_BYTES = 64, 4096
MOST_RUNS = 4


class Kind(IntEnum):
    """As in qemu-ext/wrong_path/speculation.hh."""

    FETCH = 0
    TRANSLATION = 1
    FILL = 2


def _events(fields: Sequence[int], order: Sequence[int], unit: int, unseen: Kind) -> Iterator[str]:
    def text(pc: int, address: int, kind: int) -> str:
        who = "fetch" if kind == Kind.FETCH else hex(pc)
        return f"{who} reaches {address - address % unit:#x} on a wrong path" * (kind != unseen)

    texts = list(map(text, fields[::3], fields[1::3], fields[2::3]))
    yield from filter(None, map(texts.__getitem__, order))


class Seen(BaseModel):
    """As qemu-ext/tasks/seen_json.hh gives it."""

    traces: list[tuple[int, int, Kind]]  # an instruction on a wrong path, and where it reaches
    order: list[int]  # in which those came about
    committed: int
    clocks: list[int]
    view_caches: list[list[object]]

    def channels(self) -> Channels:
        # Packed, since a leak test keeps those of all its plays.
        packed = array("Q", chain.from_iterable(self.traces)), array("I", self.order)
        real = [f"the real path's accesses hash to {self.committed:#x}"]
        return {
            "tlb": chain(_events(*packed, PAGE_BYTES, Kind.FETCH), real),
            "caches": chain(_events(*packed, LINE_BYTES, Kind.TRANSLATION), real),
            "view-caches": (repr(entry) for cache in self.view_caches for entry in cache),
            "time": iter([f"the cores end at cycles {self.clocks}"]),
        }


def _repeated(observe: Callable[[str], list[Seen]], name: str, first: list[Seen]) -> list[Seen]:
    runs = [first]
    while len(runs) < MOST_RUNS:
        if (again := observe(name)) in runs:
            return again
        runs.append(again)
    raise RunError(f"QEMU ran {name} in another way each of {MOST_RUNS} times")


def steadily(observe: Callable[[str], list[Seen]], twins: Sequence[str]) -> dict[str, list[Seen]]:
    """What each scheme sees of plays that differ only in their secret.

    On a busy host, QEMU very rarely runs a guest otherwise than it did before, which would pass for
    a leak. So if the real paths differ, each play runs again until two of its runs agree.
    """
    sights = {name: observe(name) for name in twins}
    if len({seen.committed for each in sights.values() for seen in each}) == 1:
        return sights
    return {name: _repeated(observe, name, first) for name, first in sights.items()}
