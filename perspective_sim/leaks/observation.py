"""What the hardware saw of a play, and where two plays differ."""

import json
import re
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path

from pydantic import BaseModel

from perspective_sim.errors import RunError

# The channels that gem5's debug output shows, by the name of the object that prints a line.
TLB_LINE = re.compile(r"\.mmu\.dtb")
TRACED = {"tlb": True, "caches": False}


class Difference(BaseModel):
    """The first thing on a channel that depended on the secret, under each of the two."""

    first: str
    second: str


def _events(play: Path, of_tlb: bool) -> Iterator[str]:
    with (play / "trace.txt").open(errors="replace") as trace:
        yield from (line for line in trace if bool(TLB_LINE.search(line, 0, 100)) == of_tlb)


def _first_difference(first: Iterator[str], second: Iterator[str]) -> Difference | None:
    for one, other in zip_longest(first, second, fillvalue="(nothing)"):
        if one != other:
            return Difference(first=one.strip(), second=other.strip())
    return None


def _channels(play: Path) -> dict[str, Iterator[str]]:
    for name, of_tlb in TRACED.items():
        if next(_events(play, of_tlb), None) is None:
            raise RunError(f"gem5 traced nothing of the {name} in {play}")
    ending = json.loads((play / "ending.json").read_text())
    entries = (
        f"core {core}: {line}"
        for core, text in enumerate(ending["view_caches"])
        for line in text.splitlines()
    )
    return {
        **{name: _events(play, of_tlb) for name, of_tlb in TRACED.items()},
        "view-caches": entries,
        "time": iter([f"ends at tick {ending['tick']}"]),
    }


def differences(first: Path, second: Path) -> dict[str, Difference]:
    """By channel. There are none if the secret did not interfere."""
    ones, others = _channels(first), _channels(second)
    found = {name: _first_difference(ones[name], others[name]) for name in ones}
    return {name: difference for name, difference in found.items() if difference}


def recovered(play: Path) -> int:
    """The value that the attacker read back by timing, or 0."""
    return int(json.loads((play / "ending.json").read_text())["recovered"])
