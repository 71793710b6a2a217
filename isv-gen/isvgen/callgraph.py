"""Direct calls and jumps between kernel functions, from their machine code."""

from collections import defaultdict
from collections.abc import Iterator

from iced_x86 import Decoder, OpKind

from isvgen.kernel import Function, KernelImage

# struct alt_instr: the site and its replacement, each relative to its own field; the CPU
# feature; the length of each.
ALTERNATIVE = "<iiHBB"


class CallGraph:
    def __init__(self, kernel: KernelImage) -> None:
        self._kernel = kernel
        # Code that the kernel may copy into a function at boot, as (address, size).
        self._replacements: dict[Function | None, list[tuple[int, int]]] = defaultdict(list)
        records = kernel.table("__alt_instructions", "__alt_instructions_end", ALTERNATIVE)
        for address, (site, replacement, _, _, size) in records:
            if size:
                patched = kernel.function_at(address + site)
                self._replacements[patched].append((address + 4 + replacement, size))

    def _branch_targets(self, address: int, size: int) -> Iterator[int]:
        for instruction in Decoder(64, self._kernel.read(address, size), ip=address):
            if instruction.op0_kind == OpKind.NEAR_BRANCH64:
                yield instruction.near_branch_target

    def callees(self, function: Function) -> set[Function]:
        """With tail calls and .cold parts, on any CPU. Indirect calls are not followed."""
        code = [(function.address, function.size), *self._replacements[function]]
        targets = {target for piece in code for target in self._branch_targets(*piece)}
        return {f for f in map(self._kernel.function_at, targets) if f and f != function}
