"""What the qemu engine sees of one play."""

from collections.abc import Iterator

from pydantic import BaseModel

from perspective_sim.engines.observation import Channels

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
