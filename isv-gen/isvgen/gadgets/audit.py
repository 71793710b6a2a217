"""What pruning needs of the audit.json that `perspective audit` writes."""

from collections.abc import Iterable, Iterator
from typing import Literal

from pydantic import BaseModel

from isvgen.gadgets.gadget import Gadget
from isvgen.source_lines import Frame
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


class Audit(BaseModel):
    kernel: KernelIdentity
    findings: list[Finding]


def gadgets_of_audit(kernel: KernelIdentity, findings: Iterable[Finding]) -> Iterator[Gadget]:
    for each in findings:
        frames = tuple(frame.function for frame in each.load.frames)
        label = f"{each.kind} {each.id} at {each.load.symbol}"
        yield Gadget(label, frames, kernel.build_id, each.load.offset)
