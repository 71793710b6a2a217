"""The folder of one play in gem5, and what the debug output in it shows."""

import filecmp
import json
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from perspective_sim.engines.observation import Observation
from perspective_sim.errors import RunError

# The channels that gem5's debug output shows, by the name of the object that prints a line.
TLB_LINE = re.compile(r"\.mmu\.dtb")
TRACED = {"tlb": True, "caches": False}


def prepare(folder: Path, mailbox: bytes) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    (folder / "mailbox").write_bytes(mailbox)


def same(first: Path, second: Path) -> bool:
    """Far faster than reading their events."""
    names = ("trace.txt", "ending.json")
    return all(filecmp.cmp(first / name, second / name, shallow=False) for name in names)


def _events(play: Path, of_tlb: bool) -> Iterator[str]:
    with (play / "trace.txt").open(errors="replace") as trace:
        yield from (line for line in trace if bool(TLB_LINE.search(line, 0, 100)) == of_tlb)


def read(play: Path) -> Observation:
    for name, of_tlb in TRACED.items():
        if next(_events(play, of_tlb), None) is None:
            raise RunError(f"gem5 traced nothing of the {name} in {play}")
    ending = json.loads((play / "ending.json").read_text())
    entries = (
        f"core {core}: {line}"
        for core, text in enumerate(ending["view_caches"])
        for line in text.splitlines()
    )
    channels = {
        **{name: _events(play, of_tlb) for name, of_tlb in TRACED.items()},
        "view-caches": entries,
        "time": iter([f"ends at tick {ending['tick']}"]),
    }
    return Observation(channels, int(ending["recovered"]))
