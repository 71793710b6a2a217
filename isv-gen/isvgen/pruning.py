"""ISV++: a view without the code in which gadgets were found."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from iced_x86 import Decoder

from isvgen.gadgets.gadget import Gadget
from isvgen.kernel import Function, KernelImage
from isvgen.names import Resolver
from isvgen.view import Isv, Member

LONGEST_INSTRUCTION = 15


@dataclass(frozen=True)
class Pruning:
    view: Isv
    removed: tuple[Member, ...]
    trimmed: tuple[Member, ...]  # still in the view, with new holes
    were_inside: tuple[Gadget, ...]
    were_outside: tuple[Gadget, ...]
    unmatched: tuple[Gadget, ...]  # this kernel has no such code


def _bytes_of_instruction(kernel: KernelImage, function: Function, offset: int) -> range:
    """`offset` is from _stext, and the bytes are counted from the function's start."""
    start = kernel.text_start + offset - function.address
    code = kernel.read(function.address + start, min(LONGEST_INSTRUCTION, function.size - start))
    return range(start, start + Decoder(64, code).decode().len)


def prune(
    isv: Isv,
    kernel: KernelImage,
    gadgets: Iterable[Gadget],
    origin: str,
    cache: Path | None = None,
    *,
    symbols_only: bool = False,
    whole_functions: bool = False,
) -> Pruning:
    """A gadget takes its function out, or only its load if it names that in this very build.

    `origin` says whose findings they are. `cache` and `symbols_only` are the Resolver's.
    """
    isv.require_build(kernel)
    resolver = Resolver(kernel, cache, symbols_only=symbols_only)
    members, trusts = {member.offset for member in isv.functions}, isv.trust()
    inside, outside, unmatched = list[Gadget](), list[Gadget](), list[Gadget]()
    cut, loads = set[int](), defaultdict[int, set[int]](set)
    for gadget in gadgets:
        functions = {f.address - kernel.text_start: f for f in resolver.locate(gadget)}
        if gadget.build_id == kernel.build_id and not whole_functions:
            was_inside = trusts(gadget.offset)
            for offset, function in functions.items():
                loads[offset].update(_bytes_of_instruction(kernel, function, gadget.offset))
        else:
            was_inside = not members.isdisjoint(functions)
            cut.update(functions)
        (inside if was_inside else outside if functions else unmatched).append(gadget)

    before = [member for member in isv.functions if member.offset not in cut]
    after = [m.lacking(m.untrusted_bytes | loads[m.offset]) for m in before]
    view = Isv.of(kernel, "pruned", f"{isv.origin}, without the gadgets of {origin}", after)
    return Pruning(
        view=view,
        removed=isv.without(view).functions,
        trimmed=tuple(new for old, new in zip(before, after, strict=True) if new != old),
        were_inside=tuple(inside),
        were_outside=tuple(outside),
        unmatched=tuple(unmatched),
    )
