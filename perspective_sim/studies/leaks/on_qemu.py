"""Plays on the qemu engine. Each boots the guest, and serves every scheme that shares it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from pydantic import BaseModel, TypeAdapter

from perspective_sim.engines.engine import Trial
from perspective_sim.engines.qemu.engine import QemuEngine
from perspective_sim.engines.supervisor import Watch
from perspective_sim.errors import RunError
from perspective_sim.files import write_whole
from perspective_sim.guest.job import PAYLOAD_ADDRESS
from perspective_sim.studies.leaks.observation import Channels
from perspective_sim.studies.leaks.stage import Play

LINE_BYTES, PAGE_BYTES = 64, 4096
# By the gadget's name in a play.
CANNOT_EXPRESS = {"store-bypass": "its loads never pass a store: only branches start a wrong path"}


class Seen(BaseModel):
    """As qemu-ext/tasks/observation.cc gives it."""

    transient: list[tuple[int, int, bool]]  # the instruction, its address, whether it fills a line
    committed: int
    clocks: list[int]
    view_caches: list[list[object]]

    def _events(self, unit: int, *, filling: bool) -> Iterator[str]:
        for pc, address, fills in self.transient:
            if fills or not filling:
                yield f"{pc:#x} reaches {address - address % unit:#x} on a wrong path"
        yield f"the real path's accesses hash to {self.committed:#x}"

    def channels(self) -> Channels:
        return {
            "tlb": self._events(PAGE_BYTES, filling=False),
            "caches": self._events(LINE_BYTES, filling=True),
            "view-caches": (repr(entry) for cache in self.view_caches for entry in cache),
            "time": iter([f"the cores end at cycles {self.clocks}"]),
        }


def why_not(words: str) -> str | None:
    return CANNOT_EXPRESS.get(words.split()[1])


def observe(
    engine: QemuEngine, trials: Sequence[Trial], name: str, play: Play, watch: Watch
) -> list[Channels]:
    """For each trial. Its folder gets one for the play."""
    trials = [replace(trial, out=trial.out / f"{name}-{play.secret}") for trial in trials]
    mailbox = {"mailbox": play.mailbox.decode(), "mailbox_address": PAYLOAD_ADDRESS}
    output = engine.run_task("observe", trials, watch, **mailbox)
    seen = TypeAdapter(list[Seen]).validate_json(output)
    for trial, each in zip(trials, seen, strict=True):
        if not each.committed:
            raise RunError(f"the qemu engine saw nothing of {name}")
        write_whole(trial.out / "seen.json", each.model_dump_json())
    return [each.channels() for each in seen]
