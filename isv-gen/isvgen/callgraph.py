"""Direct calls and jumps between kernel functions, from their machine code and from the tables by
which the kernel patches that code."""

from collections import defaultdict
from collections.abc import Iterator

from iced_x86 import Decoder, Instruction, Mnemonic, OpKind, Register

from isvgen.kernel import Function, KernelImage

# struct alt_instr: the site and its replacement, each relative to its own field; the CPU
# feature, with flags since Linux 6.3; the length of each.
ALTERNATIVE, ALTERNATIVE_WITH_FLAGS = "<iiHBB", "<iiIBB"
DIRECT_CALL = 2 << 16  # a flag: the replacement stands for a direct call of the site's own target
# struct jump_entry: the site and its target, likewise; the key.
JUMP_LABEL = "<iiq"


def kernel_address(instruction: Instruction) -> int | None:
    """The address that it takes, as a constant or by `lea`."""
    if instruction.mnemonic == Mnemonic.LEA and instruction.is_ip_rel_memory_operand:
        return instruction.ip_rel_memory_address
    last = instruction.op_count - 1
    wide = last >= 0 and instruction.op_kind(last) in (OpKind.IMMEDIATE32TO64, OpKind.IMMEDIATE64)
    return instruction.immediate(last) if wide else None


def all_code(kernel: KernelImage) -> Iterator[Instruction]:
    """With the code that runs only at boot."""
    files = [kernel.sections, *(module.sections for module in kernel.modules.values())]
    boot = (sections.get(".init.text", range(0)) for sections in files)
    pieces = [(f.address, f.size) for f in kernel.functions] + [(b.start, len(b)) for b in boot]
    for address, size in pieces:
        yield from Decoder(64, kernel.read(address, size), ip=address) if size else ()


class CallGraph:
    def __init__(self, kernel: KernelImage) -> None:
        self._kernel = kernel
        # Code that the kernel may copy into a function at boot, as (address, size).
        self._replacements: dict[Function | None, list[tuple[int, int]]] = defaultdict(list)
        layout = ALTERNATIVE_WITH_FLAGS if kernel.version >= (6, 3) else ALTERNATIVE
        records = kernel.table(
            "__alt_instructions", "__alt_instructions_end", layout, ".altinstructions"
        )
        for address, (site, replacement, feature, _, size) in records:
            if size and not feature & DIRECT_CALL:
                patched = kernel.function_at(address + site)
                self._replacements[patched].append((address + 4 + replacement, size))

        # Where the kernel may patch a function to go.
        self._patched_targets: dict[Function | None, set[int]] = defaultdict(set)
        labels = kernel.table(
            "__start___jump_table", "__stop___jump_table", JUMP_LABEL, "__jump_table"
        )
        for address, (site, target, _) in labels:
            self._patched_targets[kernel.function_at(address + site)].add(address + 4 + target)

        # At boot, it may send a branch to another thunk than the one that the compiler named.
        area = kernel.thunks
        thunks = [function for function in kernel.functions if function.address in area]
        for thunk in thunks:
            self._patched_targets[thunk] |= {other.address for other in thunks}

        # The kernel patches a call through this table into a direct one.
        table = kernel.symbol("pv_ops") if kernel.has_symbol("pv_ops") else 0
        self._paravirt = range(table, table and kernel.symbol_after(table))

    def add_static_call_updates(self) -> None:
        """Let each trampoline lead to all that `__static_call_update(key, trampoline, function)`
        is given for it as a constant. This reads all of the kernel's code."""
        if not self._kernel.has_symbol("__static_call_update"):
            return
        update = self._kernel.symbol("__static_call_update")
        arguments: dict[int, int | None] = {}
        for instruction in all_code(self._kernel):
            if instruction.op0_register in (Register.RSI, Register.RDX):
                arguments[instruction.op0_register] = kernel_address(instruction)
            elif instruction.near_branch_target == update:
                trampoline, function = arguments.get(Register.RSI), arguments.get(Register.RDX)
                if trampoline and function:
                    self._patched_targets[self._kernel.function_at(trampoline)].add(function)

    def _branch_targets(self, address: int, size: int) -> Iterator[int]:
        for instruction in Decoder(64, self._kernel.read(address, size), ip=address):
            if instruction.op0_kind == OpKind.NEAR_BRANCH64:
                yield instruction.near_branch_target
            elif (
                instruction.is_call_near_indirect
                and instruction.is_ip_rel_memory_operand
                and (slot := instruction.ip_rel_memory_address) in self._paravirt
            ):
                yield int.from_bytes(self._kernel.read(slot, 8), "little")

    def callees(self, function: Function) -> set[Function]:
        """With tail calls and .cold parts, on any CPU. Indirect calls are not followed."""
        code = [(function.address, function.size), *self._replacements[function]]
        targets = {target for piece in code for target in self._branch_targets(*piece)}
        targets |= self._patched_targets[function]
        return {f for f in map(self._kernel.function_at, targets) if f and f != function}
