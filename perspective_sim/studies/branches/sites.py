"""Finding indirect branches and returns in machine code. It goes by their instructions alone."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

from iced_x86 import Decoder, FlowControl, Instruction, Mnemonic, OpKind, Register

Kind = Literal["call", "jump", "return"]
KINDS: tuple[Kind, ...] = ("call", "jump", "return")
UNPROTECTED = "none"
LONGEST_THUNK = 16  # instructions


@dataclass(frozen=True)
class Site:
    address: int
    kind: Kind
    is_retpoline: bool = False  # so its prediction leads to a trap
    is_fenced: bool = False  # so its target has been loaded when it runs

    @property
    def hardening(self) -> str:
        if self.is_retpoline:
            return "fenced retpoline" if self.is_fenced else "retpoline"
        return "fence" if self.is_fenced else UNPROTECTED


@dataclass(frozen=True)
class Text:
    start: int
    code: bytes
    thunks: range  # Their branches count at the sites that lead to them.

    def decode(self, address: int, end: int) -> Decoder:
        return Decoder(64, self.code[address - self.start : end - self.start], ip=address)

    def through_thunk(self, site: Instruction) -> Site | None:
        """What a direct branch comes to. None if that is no indirect branch or return."""
        address, has_trap, is_fenced = site.near_branch_target, False, False
        leaving: Kind = "call" if site.flow_control == FlowControl.CALL else "jump"
        kind: Kind = "return"
        is_retpoline = False
        for _ in range(LONGEST_THUNK):
            if address not in self.thunks:
                return None
            step = self.decode(address, address + 16).decode()
            is_direct = step.flow_control in (FlowControl.CALL, FlowControl.UNCONDITIONAL_BRANCH)
            address = step.near_branch_target if is_direct else step.next_ip
            has_trap |= step.flow_control == FlowControl.CALL
            is_fenced |= step.mnemonic == Mnemonic.LFENCE
            if has_trap and step.memory_base == Register.RSP:
                if step.mnemonic == Mnemonic.MOV and step.op0_kind == OpKind.MEMORY:
                    kind, is_retpoline = leaving, True
                is_retpoline |= step.mnemonic == Mnemonic.LEA
            if step.flow_control == FlowControl.INDIRECT_BRANCH:
                return Site(site.ip, leaving, False, is_fenced)
            if step.mnemonic == Mnemonic.RET:
                return Site(site.ip, kind, is_retpoline, is_fenced)
        return None


def _bare(instruction: Instruction, earlier: list[Instruction]) -> Site | None:
    is_fenced = bool(earlier) and earlier[-1].mnemonic == Mnemonic.LFENCE
    site = Site(instruction.ip, "return", is_fenced=is_fenced)
    if instruction.mnemonic == Mnemonic.RET:
        return site
    if instruction.flow_control == FlowControl.INDIRECT_CALL:
        return replace(site, kind="call")
    if instruction.flow_control != FlowControl.INDIRECT_BRANCH:
        return None
    # LVI-CFI returns by `pop`, `lfence` and a jump.
    popped = [each.op0_register for each in earlier[-2:-1] if each.mnemonic == Mnemonic.POP]
    is_return = is_fenced and popped == [instruction.op0_register]
    return site if is_return else replace(site, kind="jump")


def sites_in(text: Text, starts: Iterable[int]) -> Iterator[Site]:
    """Decoding begins afresh at each of `starts`, so padding and data mislead it only briefly."""
    ends = (text.start, text.start + len(text.code), text.thunks.start, text.thunks.stop)
    for start, end in pairwise(sorted({*starts, *ends})):
        earlier: list[Instruction] = []
        for instruction in () if start in text.thunks else text.decode(start, end):
            if instruction.op0_kind == OpKind.NEAR_BRANCH64:
                site = text.through_thunk(instruction)
            else:
                site = _bare(instruction, earlier)
            if site:
                yield site
            earlier.append(instruction)
