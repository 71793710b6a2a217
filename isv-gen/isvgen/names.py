"""Where a kernel has the code of a function that someone names."""

import difflib
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property, lru_cache
from pathlib import Path

from isvgen import bpf
from isvgen.errors import IsvError, NoInlineFramesError
from isvgen.gadgets.gadget import Gadget
from isvgen.kernel import Function, KernelImage
from isvgen.source_lines import Stack, has_inline_frames, inlined_code, source_name
from isvgen.view import Isv, Member


class Resolver:
    """A name stands for its function, the parts and copies that the compiler made of it, and every
    function that it was inlined into.

    `cache` keeps the kernel's inline frames. A kernel that has none is refused, unless
    `symbols_only` accepts that inlined copies are missed. With `modules`, inlined copies are
    looked for only in those, beside the kernel itself.
    """

    def __init__(
        self,
        kernel: KernelImage,
        cache: Path | None = None,
        *,
        symbols_only: bool = False,
        modules: Collection[str] | None = None,
    ) -> None:
        self.kernel, self._cache, self._symbols_only = kernel, cache, symbols_only
        self._modules = [m for m in kernel.modules.values() if modules is None or m.name in modules]

    @cached_property
    def _copies(self) -> dict[str, list[tuple[Stack, Function]]]:
        """Each stack of inline frames that has a name, and the function that it is in."""
        if self._symbols_only:
            return {}
        lacking = [] if has_inline_frames(self.kernel) else [self.kernel.path]
        lacking += (module.path for module in self._modules if not module.has_debug_info)
        if lacking:
            raise NoInlineFramesError(
                f"{lacking[0]} has no debug information, so inlined code cannot be found"
            )
        found, bare = defaultdict(list), lru_cache(maxsize=None)(source_name)
        for module in (None, *self._modules):
            for function, stacks in inlined_code(self.kernel, self._cache, module).items():
                for copy in ((tuple(map(bare, stack)), function) for stack in stacks):
                    for name in copy[0][:-1]:
                        found[name].append(copy)
        return found

    def _inlined(self, name: str) -> Iterator[tuple[Stack, Function]]:
        """Each place where a name's code was inlined, with the frames from it outwards."""
        for stack, function in self._copies.get(name, ()):
            yield from ((stack[n:], function) for n, each in enumerate(stack[:-1]) if each == name)

    def _holding(self, frames: Stack) -> set[Function]:
        """Where the first frame's code is, as far as the frames around it agree."""
        for each in (frames, tuple(map(str.lower, frames))):
            copies = self._inlined(each[0])
            inlined = {f for stack, f in copies if stack[: len(each)] == each[: len(stack)]}
            if found := inlined | self.kernel.functions_of_family(each[0]):
                return found
        return set()

    def find(self, name: str) -> set[Function]:
        """Empty if the kernel has no such code."""
        return self._holding((bare,)) if (bare := source_name(name)) else set()

    def require(self, name: str) -> set[Function]:
        if len(name.split()) > 1 and not name.endswith("]"):  # as in "NAME [module]"
            raise IsvError(f"{name!r} is not the name of one function")
        if found := self.find(name):
            return found
        known = {source_name(f.name) for f in self.kernel.functions} | self._copies.keys()
        near = difflib.get_close_matches(name, known, n=1)
        hint = f"; did you mean {near[0]!r}?" if near else ""
        raise IsvError(f"{self.kernel.path} has no function {name!r}{hint}")

    def view_of(self, names: Iterable[str]) -> Isv:
        """All that must not be trusted, if these functions are not to be."""
        names = list(names)
        found = {f for name in names if not bpf.tag_of(name) for f in self.require(name)}
        members = (Member.of(self.kernel, function, "named") for function in found)
        return Isv.of(self.kernel, "named", "by name", members, bpf.tags_among(names))

    def locate(self, gadget: Gadget) -> set[Function]:
        """The report may be of a kernel that was inlined in another way."""
        kernel = self.kernel
        if gadget.build_id == kernel.build_id:
            return set(filter(None, [kernel.function_at(kernel.text_start + gadget.offset)]))
        outwards = (self._holding(gadget.frames[depth:]) for depth in range(len(gadget.frames)))
        if self._symbols_only:
            found = {function for holders in outwards for function in holders}
        else:
            found = next(filter(None, outwards), set())
        # Addresses hold only for the build in which the named function is where they begin.
        at = [kernel.function_at(address) for address in gadget.addresses]
        if at and at[0] in found:
            found |= set(filter(None, at))
        return found


def inlined_into(
    kernel: KernelImage,
    names: Iterable[str],
    cache: Path | None = None,
    modules: Collection[str] = (),
) -> dict[str, set[Function]]:
    """Of names that are no symbols here, those that the kernel or those modules are known to have
    inlined."""
    known = [m.name for m in kernel.modules.values() if m.name in modules and m.has_debug_info]
    resolver = Resolver(kernel, cache, symbols_only=not has_inline_frames(kernel), modules=known)
    found = {
        name: {f for f in resolver.find(name) if not f.module or f.module in modules}
        for name in names
    }
    return {name: hosts for name, hosts in found.items() if hosts}
