"""What the qemu engine sees of one play, or of one run of a program."""

from array import array
from collections.abc import Iterator, Sequence
from enum import IntEnum
from itertools import chain

from pydantic import BaseModel

from perspective_sim.engines.observation import Channels

LINE_BYTES, PAGE_BYTES = 64, 4096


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
