"""ISV++: a view without the functions in which gadgets were found."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from isvgen.gadgets.gadget import Gadget
from isvgen.kernel import KernelImage
from isvgen.names import Resolver
from isvgen.view import Isv, Member


@dataclass(frozen=True)
class Pruning:
    view: Isv
    removed: tuple[Member, ...]
    were_inside: tuple[Gadget, ...]
    were_outside: tuple[Gadget, ...]
    unmatched: tuple[Gadget, ...]  # this kernel has no such code


def prune(
    isv: Isv,
    kernel: KernelImage,
    gadgets: Iterable[Gadget],
    origin: str,
    cache: Path | None = None,
    *,
    symbols_only: bool = False,
) -> Pruning:
    """`origin` says whose findings they are. `cache` and `symbols_only` are the Resolver's."""
    isv.require_build(kernel)
    resolver = Resolver(kernel, cache, symbols_only=symbols_only)
    members = {member.offset for member in isv.functions}
    inside, outside, unmatched = list[Gadget](), list[Gadget](), list[Gadget]()
    cut = set()
    for gadget in gadgets:
        offsets = {function.address - kernel.text_start for function in resolver.locate(gadget)}
        (inside if offsets & members else outside if offsets else unmatched).append(gadget)
        cut |= offsets
    kept = (member for member in isv.functions if member.offset not in cut)
    view = Isv.of(kernel, "pruned", f"{isv.origin}, without the gadgets of {origin}", kept)
    removed = isv.without(view).functions
    return Pruning(view, removed, tuple(inside), tuple(outside), tuple(unmatched))
