"""ISV++: a view without the code in which gadgets were found."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from iced_x86 import Decoder

from isvgen import bpf
from isvgen.gadgets.gadget import Gadget
from isvgen.kernel import Function, KernelImage, Place
from isvgen.names import Resolver
from isvgen.view import Isv, Member, as_text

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
    isv.require_code(kernel)
    resolver = Resolver(kernel, cache, symbols_only=symbols_only, modules=isv.modules_used)
    members, trusts = {member.place for member in isv.functions}, isv.trust()
    inside, outside, unmatched = list[Gadget](), list[Gadget](), list[Gadget]()
    cut, loads, programs = set[Place](), defaultdict[Place, set[int]](set), set[str]()
    for gadget in gadgets:
        functions = {kernel.place_of(f): f for f in resolver.locate(gadget)}
        if gadget.build_id == kernel.build_id and not whole_functions:
            was_inside = trusts(gadget.offset)
            for place, function in functions.items():
                loads[place].update(_bytes_of_instruction(kernel, function, gadget.offset))
        else:
            was_inside = not members.isdisjoint(functions)
            cut.update(functions)
        programs |= (tags := bpf.tags_among(gadget.frames[:1]))
        was_inside |= not tags.isdisjoint(isv.bpf_programs)
        (inside if was_inside else outside if functions or tags else unmatched).append(gadget)

    before = [member for member in isv.functions if member.place not in cut]
    after = [m.lacking(m.untrusted_bytes | loads[m.place]) for m in before]
    view = isv.with_functions(
        after,
        kind="pruned",
        origin=as_text(f"{isv.origin}, without the gadgets of {origin}"),
        bpf_programs=[tag for tag in isv.bpf_programs if tag not in programs],
    )
    return Pruning(
        view=view,
        removed=isv.without(view).functions,
        trimmed=tuple(new for old, new in zip(before, after, strict=True) if new != old),
        were_inside=tuple(inside),
        were_outside=tuple(outside),
        unmatched=tuple(unmatched),
    )
