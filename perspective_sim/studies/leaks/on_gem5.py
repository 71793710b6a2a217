"""Plays in gem5, all from one checkpoint, and what its debug output shows of each."""

import json
import re
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from perspective_sim.engines.engine import Trial
from perspective_sim.engines.gem5.engine import Gem5Engine
from perspective_sim.engines.supervisor import Watch
from perspective_sim.errors import RunError
from perspective_sim.studies.leaks.observation import Channels
from perspective_sim.studies.leaks.stage import Play

# The channels that gem5's debug output shows, by the name of the object that prints a line.
TLB_LINE = re.compile(r"\.mmu\.dtb")
TRACED = {"tlb": True, "caches": False}


def perform(engine: Gem5Engine, trial: Trial, plays: Mapping[Path, Play], watch: Watch) -> None:
    """Each leaves its traces in its folder."""
    for folder, play in plays.items():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        (folder / "mailbox").write_bytes(play.mailbox)
    (trial.out / "mailbox").write_bytes(Play("", 0).mailbox)
    engine.simulate(
        *(trial, trial.out, watch, "playing", "observe.py"),
        restore=engine.ready_checkpoint(trial, watch),
        policy=trial.policy,
        detailed=True,
        payload=trial.out / "mailbox",
        plays=list(plays),
    )


def _events(play: Path, of_tlb: bool) -> Iterator[str]:
    with (play / "trace.txt").open(errors="replace") as trace:
        yield from (line for line in trace if bool(TLB_LINE.search(line, 0, 100)) == of_tlb)


def channels(play: Path) -> Channels:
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


def recovered(play: Path) -> int:
    """The value that the attacker read back by timing, or 0."""
    return int(json.loads((play / "ending.json").read_text())["recovered"])
