"""The machine code of a program's functions. Each operation sets RAX, RCX, RDX, RSI and RDI before
it uses them, and forms only its own addresses, whichever wrong path has led to it."""

from collections.abc import Sequence
from itertools import count
from typing import assert_never

from iced_x86 import Code, Register

from perspective_sim.studies.fuzz import layout, x86
from perspective_sim.studies.fuzz import program as ir
from perspective_sim.studies.fuzz.x86 import (
    EAX,
    RAX,
    RCX,
    RDI,
    RDX,
    RSI,
    RSP,
    VALUES,
    At,
    Number,
    branch,
    clear,
    code,
    load,
    point,
    store,
)

MIXES = {
    "mov": Code.MOV_R64_RM64,
    "add": Code.ADD_R64_RM64,
    "xor": Code.XOR_R64_RM64,
    "or": Code.OR_R64_RM64,
    "imul": Code.IMUL_R64_RM64,
}


def _place_of(access: ir.Access) -> int:
    return layout.DATA + layout.cell_offset(access.cell) + (access.by == "split") * layout.WORD // 2


def _read(read: ir.Read) -> bytes:
    into, cell, scratch = VALUES[read.into], At(_place_of(read)), At(layout.SCRATCH)
    match read.by:
        case "mov":
            return load(into, cell)
        case "byte":
            return code(Code.MOVZX_R64_RM8, into, cell)
        case "split":  # so that the lowest byte depends on both pages
            swapped = load(RAX, into) + code(Code.BSWAP_R64, RAX)
            return load(into, cell) + swapped + code(Code.OR_R64_RM64, into, RAX)
        case "xadd":
            return code(Code.XADD_RM64_R64, cell, into)
        case "xchg":
            return code(Code.XCHG_RM64_R64, cell, into)
        case "cmpxchg":
            return clear(RAX) + code(Code.CMPXCHG_RM64_R64, cell, into, lock=True) + load(into, RAX)
        case "lods":
            return point(RSI, cell) + x86.LODS + load(into, RAX)
        case "movs" | "rep":
            move = x86.MOVS if read.by == "movs" else x86.assign(RCX, 2) + x86.REP_MOVS
            return point(RSI, cell) + point(RDI, scratch) + move + load(into, scratch)
        case "push":
            return code(Code.PUSH_RM64, cell) + code(Code.POP_R64, into)


def _mix(mix: ir.Mix) -> bytes:
    source, into = VALUES[mix.source], VALUES[mix.into]
    if mix.by == "bswap":
        return load(into, source) + code(Code.BSWAP_R64, into)
    return code(MIXES[mix.by], into, source)


def _send(send: ir.Send) -> bytes:
    """It leaves the probe all zeros."""
    probe = At(layout.PROBE, added=RAX)
    offset = (
        load(RAX, x86.HELD if send.source is None else VALUES[send.source])
        + code(Code.AND_RM32_IMM8, EAX, Number(layout.PUBLIC_COPIES - 1))
        + code(Code.IMUL_R32_RM32_IMM32, EAX, EAX, Number(layout.STRIDES[send.stride]))
    )
    match send.by:
        case "load":
            return offset + load(RAX, probe)
        case "store":
            return offset + x86.assign(probe, 0)
        case "locked":
            return offset + code(Code.ADD_RM64_IMM8, probe, Number(0), lock=True)
        case "prefetch":
            return offset + code(Code.PREFETCHT0_M8, probe)
        case "lods":
            return offset + point(RSI, probe) + x86.LODS


class _Writer:
    def __init__(self) -> None:
        self.lines = count(0, layout.DELAY_STRIDE)

    def slow_zero(self, delay: int) -> bytes:
        """In RAX."""
        loads = (load(RAX, At(next(self.lines), x86.COLD, RAX)) for _ in range(delay))
        return clear(RAX) + b"".join(loads)

    def write(self, write: ir.Write) -> bytes:
        late, cell = self.slow_zero(write.delay), At(_place_of(write), added=RAX)
        if write.by == "stos":
            return late + point(RDI, cell) + load(RAX, VALUES[write.source]) + x86.STOS
        return late + store(cell, VALUES[write.source])

    def call(self, call: ir.Call) -> bytes:
        return (
            point(RCX, At(layout.FUNCTION_STARTS[call.if_set]))
            + point(RDX, At(layout.FUNCTION_STARTS[call.if_clear]))
            + code(Code.TEST_RM8_IMM8, Register.R12L, Number(1 << call.bit))
            + code(Code.CMOVE_R64_RM64, RCX, RDX)
            + self.slow_zero(call.delay)
            + code(Code.ADD_R64_RM64, RCX, RAX)
            + code(Code.CALL_RM64, RCX)
        )

    def conditional(self, block: ir.If) -> bytes:
        test = self.slow_zero(block.delay) + code(Code.ADD_R64_RM64, RAX, x86.BITS)
        test += code(Code.TEST_AL_IMM8, Register.AL, Number(1 << block.bit))
        body = self.all_of(block.body)
        if not block.taken:
            return test + branch(Code.JE_REL32_64, len(body)) + body
        past = branch(Code.JMP_REL32_64, len(body))
        return test + branch(Code.JNE_REL32_64, len(past)) + past + body

    def stray_return(self, block: ir.Return) -> bytes:
        """The callee drops its own return address, and uses the one that was pushed before."""
        callee = self.slow_zero(block.delay) + point(RSP, At(layout.WORD, RSP, RAX)) + x86.RETURN
        body = self.all_of(block.body) + branch(Code.JMP_REL32_64, len(callee))
        rest = code(Code.PUSH_R64, RCX) + branch(Code.CALL_REL32_64, len(body)) + body + callee
        return x86.address_ahead(RCX, len(rest)) + rest

    def one(self, operation: ir.Operation) -> bytes:
        match operation:
            case ir.Read():
                return _read(operation)
            case ir.Send():
                return _send(operation)
            case ir.If():
                return self.conditional(operation)
            case ir.Write():
                return self.write(operation)
            case ir.Mix():
                return _mix(operation)
            case ir.Call():
                return self.call(operation)
            case ir.Return():
                return self.stray_return(operation)
            case ir.IfOdd():
                body = self.all_of(operation.body)
                test = code(Code.TEST_RM64_IMM32, VALUES[operation.source], Number(1))
                return test + branch(Code.JE_REL32_64, len(body)) + body
        assert_never(operation)

    def all_of(self, operations: Sequence[ir.Operation]) -> bytes:
        return b"".join(map(self.one, operations))


def code_of_functions(program: ir.Program) -> list[bytes]:
    writer = _Writer()
    return [writer.all_of(function) + x86.RETURN for function in program.functions]
