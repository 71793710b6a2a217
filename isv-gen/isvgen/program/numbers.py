"""Which numbers a system call instruction can be given: %rax, followed back to constants through
registers, the stack, and the callers of wrappers such as libc's syscall() and Go's."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import takewhile
from typing import NamedTuple

from iced_x86 import (
    ConditionCode,
    FlowControl,
    Instruction,
    InstructionInfoFactory,
    Mnemonic,
    OpAccess,
    OpKind,
    Register,
    RegisterExt,
)

from isvgen.program.code import PADDING, Code, goes_on, is_call
from isvgen.program.reach import Place, Reach

MAX_STEPS = 200_000
MAX_OFFSET = 1 << 16
MOVES = {Mnemonic.MOV, Mnemonic.MOVSXD, Mnemonic.MOVZX}
SHIFTS = {Mnemonic.ADD: 1, Mnemonic.SUB: -1}
CONSTANTS = {OpKind.IMMEDIATE8TO32, OpKind.IMMEDIATE8TO64, OpKind.IMMEDIATE32}
CONSTANTS |= {OpKind.IMMEDIATE32TO64, OpKind.IMMEDIATE64}
WRITES = {OpAccess.WRITE, OpAccess.COND_WRITE, OpAccess.READ_WRITE, OpAccess.READ_COND_WRITE}
ARGUMENTS = {Register.RDI, Register.RSI, Register.RDX, Register.RCX, Register.R8, Register.R9}
FRAME = {Register.RSP, Register.RBP}
INFO = InstructionInfoFactory()


class Holder(NamedTuple):
    """A register, or with an offset, the memory that far from where it points."""

    register: int
    offset: int | None = None


Source = Holder | int | None  # None is a value that we cannot follow


def _signed(value: int) -> int:
    return (value + (1 << 63)) % (1 << 64) - (1 << 63)


def _operand(instruction: Instruction, index: int) -> Source:
    kind = instruction.op_kind(index)
    if kind == OpKind.REGISTER:
        register = instruction.op_register(index)
        return (
            Holder(RegisterExt.full_register(register)) if RegisterExt.size(register) > 2 else None
        )
    if kind == OpKind.MEMORY:
        base = instruction.memory_base
        if instruction.memory_index == Register.NONE and RegisterExt.is_gpr64(base):
            return Holder(base, _signed(instruction.memory_displacement))
    return _signed(instruction.immediate(index)) if kind in CONSTANTS else None


def _writes(instruction: Instruction, register: int) -> bool:
    if instruction.mnemonic == Mnemonic.SYSCALL or is_call(instruction):
        return register == Register.RAX
    used = INFO.info(instruction).used_registers()
    return any(
        RegisterExt.full_register(u.register) == register for u in used if u.access in WRITES
    )


def _register_before(instruction: Instruction, holder: Holder) -> list[Source]:
    mnemonic = instruction.mnemonic
    if not _writes(instruction, holder.register):
        return [holder]
    if not instruction.op_count or _operand(instruction, 0) != holder:
        return [None]
    if mnemonic == Mnemonic.POP:
        return [Holder(Register.RSP, 0)]
    if mnemonic in MOVES:
        return [_operand(instruction, 1)]
    if mnemonic in (Mnemonic.XOR, Mnemonic.SUB) and _operand(instruction, 1) == holder:
        return [0]
    conditional_move = (
        instruction.condition_code != ConditionCode.NONE and instruction.op_count == 2
    )
    return [holder, _operand(instruction, 1)] if conditional_move else [None]


def _memory_before(instruction: Instruction, base: int, offset: int) -> list[Source]:
    """Writes through another register are taken not to touch it."""
    holder, mnemonic = Holder(base, offset), instruction.mnemonic
    operands = [_operand(instruction, i) for i in range(instruction.op_count)]
    if base == Register.RSP and mnemonic in (Mnemonic.PUSH, Mnemonic.POP):
        if mnemonic == Mnemonic.PUSH and offset == 0:
            return operands
        return [Holder(base, offset + instruction.stack_pointer_increment)]
    if operands[:1] == [holder] and INFO.info(instruction).op0_access in WRITES:
        return [operands[1] if mnemonic == Mnemonic.MOV else None]
    if not _writes(instruction, base):
        escapes = mnemonic == Mnemonic.LEA and operands[1] == holder
        return [holder, None] if escapes else [holder]
    source = operands[1] if len(operands) == 2 and operands[0] == Holder(base) else None
    if isinstance(source, int) and mnemonic in SHIFTS:
        return [Holder(base, offset + SHIFTS[mnemonic] * source)]
    copies = Mnemonic.MOV if isinstance(source, Holder) and source.offset is None else Mnemonic.LEA
    if isinstance(source, Holder) and mnemonic == copies:
        return [Holder(source.register, offset + (source.offset or 0))]
    return [None]


def _before(instruction: Instruction, holder: Holder) -> list[Source]:
    """Where the value came from that `holder` has after the instruction."""
    if holder.offset is None:
        return _register_before(instruction, holder)
    too_far = abs(holder.offset) > MAX_OFFSET
    return [None] if too_far else _memory_before(instruction, holder.register, holder.offset)


class _Function:
    def __init__(self, code: Code, extent: range) -> None:
        self.at = {i.ip: i for i in code.decode(extent.start, extent.stop)}
        self.leading_to: dict[int, list[Instruction]] = defaultdict(list)
        for instruction in self.at.values():
            if goes_on(instruction):
                self.leading_to[instruction.next_ip].append(instruction)
            if instruction.op0_kind == OpKind.NEAR_BRANCH64 and not is_call(instruction):
                self.leading_to[instruction.near_branch_target].append(instruction)


@dataclass
class Numbers:
    found: set[int] = field(default_factory=set)
    lost_at: set[Place] = field(default_factory=set)  # where a value could not be followed


class Tracer:
    def __init__(self, reach: Reach) -> None:
        self._reach = reach
        self._functions: dict[Place, _Function] = {}

    def _function(self, place: Place) -> _Function:
        extent = place.code.function_at(place.address)
        start = Place(place.code, extent.start)
        if start not in self._functions:
            self._functions[start] = _Function(place.code, extent)
        return self._functions[start]

    def _cannot_survive(self, code: Code, call: Instruction, holder: Holder) -> bool:
        """Whether the path is a false one: the callee never returns, or may overwrite the value."""
        direct = call.op0_kind == OpKind.NEAR_BRANCH64
        if not direct or code.slot_of_stub(call.near_branch_target):
            return holder.register in ARGUMENTS
        callee = code.function_at(call.near_branch_target)
        if code.binary.functions.get(callee.start) != callee.stop:
            return False
        body = self._function(Place(code, callee.start)).at.values()
        leaves = (FlowControl.RETURN, FlowControl.INDIRECT_BRANCH)
        jumps = (i for i in body if i.op0_kind == OpKind.NEAR_BRANCH64 and not is_call(i))
        return not any(i.flow_control in leaves for i in body) and all(
            jump.near_branch_target in callee for jump in jumps
        )

    def _earlier(self, place: Place, holder: Holder) -> Iterator[tuple[Place, Source]]:
        """For each way to get here: the instruction, and where the value was before it."""
        code, address = place
        function = self._function(place)
        local, remote = function.leading_to[address], self._reach.branches_to.get(place, [])
        for instruction in local:
            if not (is_call(instruction) and self._cannot_survive(code, instruction, holder)):
                yield from ((Place(code, instruction.ip), s) for s in _before(instruction, holder))
        for site in remote:
            branch = self._function(site).at.get(site.address)
            if branch is None:
                yield site, None
            elif is_call(branch) and Place(site.code, branch.next_ip) != place:
                pushed = holder.register == Register.RSP and holder.offset is not None
                yield site, holder._replace(offset=(holder.offset or 0) - 8) if pushed else holder
            else:
                yield from ((site, source) for source in _before(branch, holder))
        is_start = address == code.function_at(address).start
        here = function.at.get(address)
        unexplained = not (local or remote or is_start) and not (here and here.mnemonic in PADDING)
        if unexplained or (is_start and place in self._reach.pointed_at):
            yield place, None
        if is_start and holder.register in ARGUMENTS and holder.offset is not None:
            for site in self._reach.taken_at.get(place, ()):
                yield from self._in_context(site, holder.offset)

    def _in_context(self, site: Place, offset: int) -> Iterator[tuple[Place, Source]]:
        """A callback reads the value from a structure. The code that takes its address, at `site`,
        may pass one on its stack along with it, as musl does for setuid and its kin."""
        function = self._function(site)
        ahead = (each for address, each in function.at.items() if address > site.address)
        if not (call := next(filter(is_call, ahead), None)):
            return
        earlier = [each for address, each in reversed(function.at.items()) if address < call.ip]
        for register in ARGUMENTS:
            member: Source = Holder(register, offset)
            for instruction in takewhile(lambda each: not is_call(each), earlier):
                if not isinstance(member, Holder) or member.register in FRAME:
                    break
                member = _before(instruction, member)[0]
            if isinstance(member, Holder) and member.register in FRAME:
                yield Place(site.code, call.ip), member

    def numbers(self, site: Place) -> Numbers:
        result, pending = Numbers(), [(site, Holder(Register.RAX))]
        seen = set(pending)
        while pending:
            for place, source in self._earlier(*pending.pop()):
                if isinstance(source, int):
                    result.found.add(source)
                elif source is None or len(seen) > MAX_STEPS:
                    result.lost_at.add(place)
                elif (place, source) not in seen:
                    seen.add((place, source))
                    pending.append((place, source))
        return result
