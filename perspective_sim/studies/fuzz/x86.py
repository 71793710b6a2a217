"""Machine code for the sandbox, an instruction at a time. None of it depends on where it lies."""

import re
from functools import lru_cache
from typing import Any, NamedTuple

from iced_x86 import Code, Encoder, Instruction, MemoryOperand, Register

from perspective_sim.paths import HW

RAX, RCX, RDX, RBX, RSP, RSI, RDI = (
    getattr(Register, name) for name in ("RAX", "RCX", "RDX", "RBX", "RSP", "RSI", "RDI")
)
EAX, ECX, EDX = Register.EAX, Register.ECX, Register.EDX
VALUES = (Register.R8, Register.R9, Register.R10, Register.R11)
# They hold a call's bits, the sandbox's address, lines that no cache has, and the secret or 0.
BITS, SANDBOX, COLD, HELD = Register.R12, Register.R13, Register.R14, Register.R15

# The numbers of hw/abi.h, without their common prefix.
ABI = {
    name: int(number, 0) << int(shift or 0)
    for name, number, shift in re.findall(
        r"#define \w*PERSPECTIVE_(\w+)(?:\(n\))?\s+\(?(\d[\dxa-f]*)(?:ULL)?(?: << (\d+))?",
        (HW / "abi.h").read_text(),
    )
}
ABI["LOCAL"] = ABI["WINDOW"] + ABI["WINDOWS"]


class At(NamedTuple):
    offset: int
    base: int = SANDBOX
    added: int = Register.NONE


class Number(NamedTuple):
    value: int


@lru_cache(maxsize=1 << 14)
def code(form: int, *operands: int | At | Number, lock: bool = False) -> bytes:
    """`form` is one of iced's Codes. A plain integer is a register."""
    kinds: list[str] = []
    values: list[object] = []
    for each in operands:
        if isinstance(each, At):
            kinds.append("mem")
            registers: tuple[Any, Any] = each.base, each.added
            values.append(MemoryOperand(*registers, displ=each.offset, displ_size=1))
        elif isinstance(each, Number):
            kinds.append("u64" if form == Code.MOV_R64_IMM64 else "i32")
            values.append(each.value)
        else:
            kinds.append("reg")
            values.append(each)
    instruction = getattr(Instruction, "_".join(("create", *kinds)))(form, *values)
    instruction.has_lock_prefix = lock
    return encoded(instruction)


def encoded(instruction: Instruction) -> bytes:
    encoder = Encoder(64)
    encoder.encode(instruction, 0)
    return encoder.take_buffer()


def _reaching(instruction: bytes, distance: int) -> bytes:
    return instruction[:-4] + distance.to_bytes(4, "little", signed=True)


@lru_cache(maxsize=1 << 12)
def branch(form: Any, distance: int = 0) -> bytes:
    """One with 32 bits of distance, which counts from its end."""
    return _reaching(encoded(Instruction.create_branch(form, 0)), distance)


def address_ahead(register: int, distance: int) -> bytes:
    return _reaching(code(Code.LEA_R64_M, register, At(0, Register.RIP)), distance)


def clear(register: int) -> bytes:
    low = register - RAX + EAX
    return code(Code.XOR_R32_RM32, low, low)


def load(register: int, source: int | At) -> bytes:
    return code(Code.MOV_R64_RM64, register, source)


def store(place: At, register: int) -> bytes:
    return code(Code.MOV_RM64_R64, place, register)


def point(register: int, place: At) -> bytes:
    return code(Code.LEA_R64_M, register, place)


def assign(target: int | At, value: int) -> bytes:
    """A value of 32 bits, with its sign."""
    return code(Code.MOV_RM64_IMM32, target, Number(value))


@lru_cache(maxsize=1 << 12)
def write_register(name: str, value: int) -> bytes:
    """One of Perspective's MSRs."""
    halves = ((ECX, ABI[name]), (EAX, value & 0xFFFFFFFF), (EDX, value >> 32))
    moves = (encoded(Instruction.create_reg_u32(Code.MOV_R32_IMM32, *half)) for half in halves)
    return b"".join(moves) + code(Code.WRMSR)


RETURN, TRAP = code(Code.RETNQ), code(Code.INT3)
LFENCE = code(Code.LFENCE)
FENCES = code(Code.MFENCE) + LFENCE
LODS, STOS, MOVS = (
    encoded(make(64))
    for make in (Instruction.create_lodsq, Instruction.create_stosq, Instruction.create_movsq)
)
REP_MOVS = encoded(Instruction.create_rep_movsd(64))
