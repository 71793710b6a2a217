"""Following checked pointers through one function's machine code.

It trusts nothing that the pass says. An access counts as protected only if its address comes from
a whole check on every path to it.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from iced_x86 import (
    Code,
    FlowControl,
    Instruction,
    InstructionInfoFactory,
    Mnemonic,
    OpAccess,
    OpKind,
    Register,
    RegisterExt,
    UsedMemory,
)

M = Mnemonic
SLOT_SHIFT = 39
MASK = [M.MOV, M.SHR, M.CMP, M.SETE, M.MOVZX, M.SHL, M.OR]
EMPX = [M.CMP, M.SETL, M.MOVZX, M.NEG, M.OR]
READS = (OpAccess.READ, OpAccess.COND_READ, OpAccess.READ_WRITE, OpAccess.READ_COND_WRITE)
WRITES = (OpAccess.WRITE, OpAccess.COND_WRITE, OpAccess.READ_WRITE, OpAccess.READ_COND_WRITE)
PRESERVED = (Register.RBX, Register.RBP, Register.R12, Register.R13, Register.R14, Register.R15)
CONSTANTS = (Code.MOV_R64_IMM64, Code.MOV_RM64_IMM32, Code.MOV_R32_IMM32)
CHOICES = {code for name, code in vars(Code).items() if re.fullmatch(r"CMOV\w+_R64_RM64", name)}
CALLS = (FlowControl.CALL, FlowControl.INDIRECT_CALL)
FALLS_THROUGH = (FlowControl.NEXT, FlowControl.CONDITIONAL_BRANCH, *CALLS)
INFO = InstructionInfoFactory()


class Pointer(Enum):
    COMPARED = auto()  # with the bound, and the flags still tell the outcome
    UNFENCED = auto()  # within the bound, and so fit for a write, but a read needs a fence first
    SAFE = auto()  # checked, constant, or in the frame


Place = int | tuple[int, int]  # a register, or a base register and an offset in the frame
Known = dict[Place, Pointer]


@dataclass(frozen=True)
class Rules:
    method: str
    bound_address: int
    bound: int


def _place(instruction: Instruction, operand: int) -> Place | None:
    if instruction.op_kind(operand) == OpKind.REGISTER:
        return RegisterExt.full_register(instruction.op_register(operand))
    in_frame = instruction.memory_base in (Register.RSP, Register.RBP)
    if instruction.op_kind(operand) == OpKind.MEMORY and in_frame and not instruction.memory_index:
        return instruction.memory_base, instruction.memory_displacement
    return None


def _is_fixed(base: int, index: int) -> bool:
    return not index and base in (Register.NONE, Register.RIP, Register.RSP)


class _Block:
    """What one straight run of instructions does to what is known."""

    def __init__(self, rules: Rules, code: Sequence[Instruction], known: Known) -> None:
        self.rules, self.code, self.known = rules, code, dict(known)
        self.origins: dict[Place, object] = {}  # places with one origin hold one value
        self.escapes: list[Instruction] = []
        for index, instruction in enumerate(code):
            self._step(index, instruction)

    def _allows(self, memory: UsedMemory) -> bool:
        if _is_fixed(memory.base, memory.index):
            return True
        if memory.index or memory.segment in (Register.FS, Register.GS):
            return False
        fit = (Pointer.SAFE,) if memory.access in READS else (Pointer.SAFE, Pointer.UNFENCED)
        return self.known.get(memory.base) in fit

    def _compares_with_bound(self, instruction: Instruction) -> bool:
        return (
            instruction.code == Code.CMP_R64_RM64
            and instruction.is_ip_rel_memory_operand
            and instruction.ip_rel_memory_address == self.rules.bound_address
        )

    def _ends_mask(self, index: int) -> bool:
        wanted = {"mask": MASK, "empx": EMPX}.get(self.rules.method, [])
        run = self.code[max(index + 1 - len(wanted), 0) : index + 1]
        if not run or [each.mnemonic for each in run] != wanted:
            return False
        result, pointer = _place(run[-1], 0), _place(run[-1], 1)
        if any(_place(each, 0) != result for each in run[1:]):
            return False
        if wanted == EMPX:
            return self._compares_with_bound(run[0]) and _place(run[0], 0) == pointer
        constants = [run[at].immediate(1) for at in (1, 2, 5)]
        slot = (self.rules.bound >> SLOT_SHIFT) - 1
        copied = (_place(run[0], 0), _place(run[0], 1))
        return copied == (result, pointer) and constants == [SLOT_SHIFT, slot, SLOT_SHIFT]

    def _result(self, index: int, instruction: Instruction) -> Pointer | None:
        """What is known of the value that it leaves in its first operand."""
        if instruction.code in CONSTANTS or (
            instruction.mnemonic == M.OR and self._ends_mask(index)
        ):
            return Pointer.SAFE
        if instruction.code == Code.LEA_R64_M and not instruction.memory_index:
            base = instruction.memory_base
            return Pointer.SAFE if _is_fixed(base, Register.NONE) else self.known.get(base)
        if instruction.code in CHOICES and instruction.op1_kind == OpKind.REGISTER:
            either = (instruction.op0_register, instruction.op1_register)
            return Pointer.SAFE if {*map(self.known.get, either)} == {Pointer.SAFE} else None
        return None

    def _forget(self, place: Place) -> None:
        for held in (self.known, self.origins):
            held.pop(place, None)
            if place in (Register.RSP, Register.RBP):
                for slot in [p for p in held if isinstance(p, tuple) and p[0] == place]:
                    del held[slot]

    def _forget_written(self, instruction: Instruction, registers: Iterator[Any]) -> None:
        if instruction.flow_control in CALLS:
            held = (p for p in (*self.known, *self.origins) if isinstance(p, int))
            registers = iter([p for p in held if p not in PRESERVED])
        for register in registers:
            self._forget(RegisterExt.full_register(register))
        if instruction.rflags_modified or instruction.flow_control in CALLS:
            self.known = _replaced(self.known, Pointer.COMPARED, None)

    def _step(self, index: int, instruction: Instruction) -> None:
        info = INFO.info(instruction)
        accessed = [m for m in info.used_memory() if m.access in READS or m.access in WRITES]
        if not all(map(self._allows, accessed)):
            self.escapes.append(instruction)

        target = _place(instruction, 0) if instruction.op_count else None
        result, origin = self._result(index, instruction), object()
        is_copy = instruction.code in (Code.MOV_R64_RM64, Code.MOV_RM64_R64)
        if is_copy and (source := _place(instruction, 1)) is not None:
            result = Pointer.SAFE if source == Register.RSP else self.known.get(source)
            origin = self.origins.setdefault(source, origin)

        written = (each.register for each in info.used_registers() if each.access in WRITES)
        self._forget_written(instruction, written)
        if target is not None and info.op0_access in WRITES:
            self._forget(target)
            self.origins[target] = origin
            self.known |= {target: result} if result else {}

        if instruction.mnemonic == M.LFENCE:
            self.known = _replaced(self.known, Pointer.UNFENCED, Pointer.SAFE)
        if target is not None and self._compares_with_bound(instruction):
            origin = self.origins.setdefault(target, object())
            copies = (place for place, each in self.origins.items() if each is origin)
            self.known |= {p: Pointer.COMPARED for p in copies if self.known.get(p) != Pointer.SAFE}

    def successors(self) -> Iterator[tuple[int, Known]]:
        last = self.code[-1]
        passed = {"bounds": Pointer.SAFE, "lfence": Pointer.UNFENCED}.get(self.rules.method)

        def known_if(is_within: bool) -> Known:
            return _replaced(self.known, Pointer.COMPARED, passed if is_within else None)

        if last.flow_control in FALLS_THROUGH:
            yield last.next_ip, known_if(last.mnemonic == M.JL)
        if _jumps(last):
            yield last.near_branch_target, known_if(last.mnemonic == M.JGE)


def _replaced(known: Known, old: Pointer, new: Pointer | None) -> Known:
    return {place: now for place, was in known.items() if (now := new if was == old else was)}


def _jumps(instruction: Instruction) -> bool:
    direct = (FlowControl.CONDITIONAL_BRANCH, FlowControl.UNCONDITIONAL_BRANCH)
    return instruction.flow_control in direct


def _sets_frame_pointer(instruction: Instruction) -> bool:
    operands = (instruction.op0_register, instruction.op1_register)
    return instruction.mnemonic == M.MOV and operands == (Register.RBP, Register.RSP)


def _blocks_of(code: Sequence[Instruction]) -> dict[int, list[Instruction]]:
    targets = {each.near_branch_target for each in code if _jumps(each)}
    blocks: dict[int, list[Instruction]] = {}
    block: list[Instruction] = []
    for instruction in code:
        if not block or instruction.ip in targets:
            block = blocks[instruction.ip] = []
        block.append(instruction)
        if instruction.flow_control not in (FlowControl.NEXT, *CALLS):
            block = []
    return blocks


def _common(first: Known, second: Known) -> Known:
    return {
        place: first[place] if first[place] == second[place] else Pointer.UNFENCED
        for place in first.keys() & second.keys()
    }


def escapes_in(code: Sequence[Instruction], rules: Rules) -> list[Instruction]:
    """Only the frame is known at a block that only a patched jump or an exception leads to."""
    blocks = _blocks_of(code)
    frame: Known = {Register.RBP: Pointer.SAFE} if any(map(_sets_frame_pointer, code)) else {}
    at_entry: dict[int, Known] = {}
    found: dict[int, list[Instruction]] = {}
    for root, block in blocks.items():
        if root in at_entry or all(each.mnemonic in (M.NOP, M.INT3) for each in block):
            continue
        at_entry[root], waiting = {} if root == code[0].ip else frame, {root}
        while waiting:
            waiting.remove(start := min(waiting))
            run = _Block(rules, blocks[start], at_entry[start])
            found[start] = run.escapes
            for target, known in run.successors():
                merged = _common(at_entry.get(target, known), known)
                if target in blocks and merged != at_entry.get(target):
                    at_entry[target] = merged
                    waiting.add(target)
    return [each for start in sorted(found) for each in found[start]]
