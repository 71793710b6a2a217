"""A binary's machine code, cut into functions, with all that each refers to."""

import bisect
import re
from collections.abc import Iterator
from enum import Enum, auto
from itertools import pairwise
from typing import NamedTuple

from iced_x86 import Decoder, FlowControl, Instruction, MemorySizeExt, Mnemonic, OpKind

from isvgen.program.binary import Binary

MAX_TABLE_ENTRIES = 4096
PADDING = {Mnemonic.NOP, Mnemonic.INT3, Mnemonic.INVALID}
STOPS = {
    FlowControl.UNCONDITIONAL_BRANCH,
    FlowControl.INDIRECT_BRANCH,
    FlowControl.RETURN,
    FlowControl.EXCEPTION,
}
CALLS = {FlowControl.CALL, FlowControl.INDIRECT_CALL}
IMMEDIATES = {OpKind.IMMEDIATE32, OpKind.IMMEDIATE32TO64, OpKind.IMMEDIATE64}
# An entry of the PLT: [endbr64] [bnd] jmp *slot(%rip)
STUB = re.compile(rb"(?:\xf3\x0f\x1e\xfa)?\xf2?\xff\x25(.{4})", re.DOTALL)


class Use(Enum):
    BRANCH = auto()  # a call or jump to the target, or falling through to it
    BRANCH_THROUGH = auto()  # to the pointer that is kept at the target
    SWITCH = auto()  # a jump to a computed address
    LOAD = auto()
    ADDRESS = auto()  # the target's address is taken
    SYSCALL = auto()


class Reference(NamedTuple):
    site: int
    use: Use
    target: int = 0


def goes_on(instruction: Instruction) -> bool:
    """Whether the next instruction can run after this one."""
    ends = instruction.mnemonic in (Mnemonic.HLT, Mnemonic.INT3)
    return instruction.flow_control not in STOPS and not ends


def is_call(instruction: Instruction) -> bool:
    return instruction.flow_control in CALLS and instruction.mnemonic != Mnemonic.SYSCALL


class Code:
    def __init__(self, binary: Binary) -> None:
        self.binary = binary
        self._references: list[Reference] = []
        cuts = {edge for area in binary.code for edge in (area.start, area.stop)}
        known = {s: e for s, e in binary.functions.items() if binary.is_code(s)}
        cuts |= {*known, *filter(binary.is_code, known.values())}
        gaps = set()
        for start, end in pairwise(sorted(cuts)):
            if binary.is_code(start):
                self._references += self._scan(start, end)
                gaps |= set() if start in known else {start}
        self._cuts = sorted(cuts)

        # Code that no table describes is cut wherever something leads into it.
        pointed = [p for p in binary.pointers.values() if isinstance(p, int)]
        taken = {*pointed, *(r.target for r in self._references if r.use is Use.ADDRESS)}
        branched = (r.target for r in self._references if r.use is Use.BRANCH)
        for address in {binary.entry, *taken, *branched}:
            if self.function_at(address).start in gaps and binary.is_code(address):
                cuts.add(address)
        self._cuts = sorted(cuts)
        self._data_cuts = sorted({*taken, *binary.objects, *binary.objects.values(), 0, 1 << 64})
        self._objects = sorted(binary.objects)

    def decode(self, start: int, end: int) -> Decoder:
        return Decoder(64, self.binary.read(start, end - start), ip=start)

    def _scan(self, start: int, end: int) -> Iterator[Reference]:
        """Jumps within a known function are left out."""
        fixed, known = self.binary.fixed_address, start in self.binary.functions
        for instruction in self.decode(start, end):
            site, flow = instruction.ip, instruction.flow_control
            if instruction.is_ip_rel_memory_operand:
                target = instruction.ip_rel_memory_address
                if flow != FlowControl.NEXT:
                    yield Reference(site, Use.BRANCH_THROUGH, target)
                elif instruction.mnemonic == Mnemonic.LEA:
                    yield Reference(site, Use.ADDRESS, target)
                else:
                    size = MemorySizeExt.size(instruction.memory_size)
                    yield from (Reference(site, Use.LOAD, target + i) for i in range(0, size, 8))
            elif flow == FlowControl.NEXT:
                pass
            elif instruction.op0_kind == OpKind.NEAR_BRANCH64:
                target = instruction.near_branch_target
                if flow == FlowControl.CALL or not (known and start <= target < end):
                    yield Reference(site, Use.BRANCH, target)
            elif instruction.mnemonic == Mnemonic.SYSCALL:
                yield Reference(site, Use.SYSCALL)
            elif flow == FlowControl.INDIRECT_BRANCH:
                yield Reference(site, Use.SWITCH)
                if fixed and instruction.op0_kind == OpKind.MEMORY:
                    yield Reference(site, Use.ADDRESS, instruction.memory_displacement)
            if fixed and (last := instruction.op_count - 1) >= 0:
                wide = instruction.op_kind(last) in IMMEDIATES
                if wide and self.binary.read(value := instruction.immediate(last), 1):
                    yield Reference(site, Use.ADDRESS, value)

    def function_at(self, address: int) -> range:
        index = bisect.bisect_right(self._cuts, address)
        inside = 0 < index < len(self._cuts)
        return range(self._cuts[index - 1], self._cuts[index]) if inside else range(0)

    def data_at(self, address: int) -> tuple[int, int]:
        """The bounds of a symbol's object. Others end where the next address is taken."""
        index = bisect.bisect_right(self._objects, address) - 1
        if index >= 0 and address < self.binary.objects[self._objects[index]]:
            return self._objects[index], self.binary.objects[self._objects[index]]
        index = bisect.bisect_right(self._data_cuts, address % (1 << 64))
        return self._data_cuts[index - 1], self._data_cuts[index]

    def slot_of_stub(self, address: int) -> int | None:
        if stub := STUB.match(self.binary.read(address, 11)):
            return address + stub.end() + int.from_bytes(stub[1], "little", signed=True)
        return None

    def references(self, function: range) -> list[Reference]:
        """A switch becomes a branch to each of its cases."""
        first, last = (
            bisect.bisect_left(self._references, address, key=lambda r: r.site)
            for address in (function.start, function.stop)
        )
        found = self._references[first:last]
        if switches := [r.site for r in found if r.use is Use.SWITCH]:
            tables = {r.target for r in found if r.use is Use.ADDRESS}
            cases = {case for table in tables for case in self._cases(table, function)}
            found += [Reference(site, Use.BRANCH, case) for site in switches for case in cases]
        if site := self._falls_out_at(function):
            found.append(Reference(site, Use.BRANCH, function.stop))
        return found

    def _cases(self, table: int, function: range) -> list[int]:
        """If it is a jump table: of offsets from itself, or of addresses."""
        size = min(self.data_at(table)[1] - table, 8 * MAX_TABLE_ENTRIES)
        data = self.binary.read(table, size)
        for base, word, width in ((table, "i", 4), (0, "Q", 8)):
            cases = []
            for entry in memoryview(data[: len(data) // width * width]).cast(word):  # type: ignore[call-overload]
                if not self.binary.is_code(base + entry):
                    break
                cases.append(base + entry)
            if any(case in function for case in cases):
                return cases
        return []

    def _falls_out_at(self, function: range) -> int | None:
        """A call that ends a whole function does not return."""
        instructions = list(self.decode(function.start, function.stop))
        last = next((i for i in reversed(instructions) if i.mnemonic not in PADDING), None)
        ends_known = self.binary.functions.get(function.start) == function.stop
        whole = ends_known or function.stop in self.binary.functions
        if last is None:
            return None if whole or not instructions else instructions[-1].ip
        return instructions[-1].ip if goes_on(last) and not (whole and is_call(last)) else None

    def describe(self, address: int) -> str:
        name = self.binary.names.get(self.function_at(address).start)
        return f"{self.binary.name}+{address:#x}" + (f" in {name}" if name else "")
