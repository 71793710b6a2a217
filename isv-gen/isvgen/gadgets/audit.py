"""What pruning needs of the audit.json that `perspective audit` writes."""

from collections.abc import Iterable, Iterator
from typing import Literal

from pydantic import BaseModel

from isvgen.gadgets.gadget import Gadget
from isvgen.source_lines import Frame, source_name
from isvgen.view import KernelIdentity

FORMAT = "perspective-audit"
VERSION = 1


class Site(BaseModel):
    symbol: str  # NAME+0xOFFSET
    offset: int  # from _stext
    frames: list[Frame]  # from the innermost


class Finding(BaseModel):
    id: str
    kind: Literal["mds", "cache", "port"]
    load: Site  # which reads the secret, so holding it stops the gadget


class _Driver(BaseModel):
    error: str | None = None


class Audit(BaseModel):
    kernel: KernelIdentity
    drivers: dict[str, _Driver] = {}
    unfinished: list[str] = []
    findings: list[Finding]

    def gaps(self) -> list[str]:
        failed = [f"{name} failed" for name, each in self.drivers.items() if each.error is not None]
        return [*failed, *(f"{name} did not finish" for name in self.unfinished)]


def gadgets_of_audit(kernel: KernelIdentity, findings: Iterable[Finding]) -> Iterator[Gadget]:
    for each in findings:
        frames = tuple(frame.function for frame in each.load.frames)
        frames = frames or (source_name(each.load.symbol),)
        label = f"{each.kind} {each.id} at {each.load.symbol}"
        yield Gadget(label, frames, kernel.build_id, each.load.offset)
