"""ISV++: a view without the functions in which gadgets were found."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from isvgen.gadgets.gadget import Gadget
from isvgen.kernel import Function, KernelImage
from isvgen.source_lines import Stack, has_inline_frames, inlined_code, source_name
from isvgen.view import Isv, Member


@dataclass(frozen=True)
class Pruning:
    view: Isv
    removed: tuple[Member, ...]
    were_inside: tuple[Gadget, ...]
    were_outside: tuple[Gadget, ...]
    unmatched: tuple[Gadget, ...]  # this kernel has no such code


class Locator:
    """Finds a gadget's code in a kernel that may have been inlined in another way."""

    def __init__(self, kernel: KernelImage, cache: Path | None = None) -> None:
        self._kernel, self._cache = kernel, cache

    @cached_property
    def _copies(self) -> dict[str, set[tuple[Stack, Function]]]:
        """Each place where a name's code is, with the frames from it outwards."""
        found = defaultdict(set)
        for function, stacks in inlined_code(self._kernel, self._cache).items():
            for stack in (tuple(map(source_name, each)) for each in stacks):
                for depth, name in enumerate(stack[:-1]):
                    found[name].add((stack[depth:], function))
        return found

    def _holding(self, frames: Stack) -> set[Function]:
        """Where the first frame's code is, as far as the frames around it agree."""
        copies = self._copies.get(frames[0], ())
        inlined = {f for stack, f in copies if stack[: len(frames)] == frames[: len(stack)]}
        return inlined | self._kernel.functions_of_family(frames[0])

    def locate(self, gadget: Gadget) -> set[Function]:
        kernel = self._kernel
        if gadget.build_id == kernel.build_id:
            return set(filter(None, [kernel.function_at(kernel.text_start + gadget.offset)]))
        outwards = (
            self._holding(frames) or self._holding(tuple(map(str.lower, frames)))
            for frames in (gadget.frames[depth:] for depth in range(len(gadget.frames)))
        )
        if has_inline_frames(kernel):
            return next(filter(None, outwards), set())
        return {function for found in outwards for function in found}


def prune(
    isv: Isv, kernel: KernelImage, gadgets: Iterable[Gadget], origin: str, cache: Path | None = None
) -> Pruning:
    """`origin` says whose findings they are. `cache` keeps the kernel's inline frames."""
    isv.require_build(kernel)
    locator, members = Locator(kernel, cache), {member.offset for member in isv.functions}
    inside, outside, unmatched = list[Gadget](), list[Gadget](), list[Gadget]()
    cut = set()
    for gadget in gadgets:
        offsets = {function.address - kernel.text_start for function in locator.locate(gadget)}
        (inside if offsets & members else outside if offsets else unmatched).append(gadget)
        cut |= offsets
    kept = (member for member in isv.functions if member.offset not in cut)
    view = Isv.of(kernel, "pruned", f"{isv.origin}, without the gadgets of {origin}", kept)
    removed = isv.without(view).functions
    return Pruning(view, removed, tuple(inside), tuple(outside), tuple(unmatched))
