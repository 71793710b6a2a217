"""A program for people to read: its steps in words, and its functions as assembly."""

from collections.abc import Iterator, Mapping, Sequence
from typing import assert_never

from iced_x86 import Decoder, Formatter, FormatterSyntax, Instruction

from perspective_sim.studies.fuzz import layout, x86
from perspective_sim.studies.fuzz import program as ir
from perspective_sim.studies.fuzz.functions import code_of_functions
from perspective_sim.studies.fuzz.secrecy import REGISTER, secrets_of
from perspective_sim.studies.leaks.differences import Difference

NAMES = {
    layout.PROBE: "the probe",
    layout.SCRATCH: "scratch",
    **{start: f"f{number}" for number, start in enumerate(layout.FUNCTION_STARTS)},
}


def _cell(cell: int) -> str:
    end = "last" if cell % 2 else "first"
    return "%r15" if cell == REGISTER else f"the {end} word of page {cell // 2}"


def _step(step: ir.Step, secrets: Sequence[int]) -> str:
    match step:
        case ir.Switch():
            local = "" if step.local is None else f", with page {step.local} as the local page"
            return f"switch to view {step.view}{local}"
        case ir.Give():
            last = step.first + step.count - 1
            pages = f"pages {step.first} to {last}" if step.count > 1 else f"page {last}"
            return f"give {pages} to view {step.view}" + ", and flush" * step.flush
        case ir.Trust():
            verb = "add f{} to" if step.trusted else "take f{} out of"
            return f"{verb.format(step.function)} the ISV of view {step.view}"
        case ir.Touch():
            return "load from " + ("the probe" if step.page is None else f"page {step.page}")
        case ir.Wait():
            return f"wait for {step.loads} loads from {'the L1' if step.cached else 'DRAM'}"
        case ir.Run():
            secret = " and a secret in " + " and ".join(map(_cell, secrets)) if secrets else ""
            return f"call f{step.function} with %r12 = {step.bits:#06b}{secret}"
    assert_never(step)


def _remark(instruction: Instruction) -> str:
    if instruction.memory_base != x86.SANDBOX:
        return "from DRAM" if instruction.memory_base == x86.COLD else ""
    page, byte = divmod(instruction.memory_displacement - layout.DATA, layout.PAGE)
    if instruction.memory_displacement in NAMES:
        return NAMES[instruction.memory_displacement]
    if byte > layout.PAGE - layout.WORD:
        return f"across pages {page} and {page + 1}"
    return _cell(2 * page + (byte != 0))


def _assembly(code: bytes, start: int) -> Iterator[str]:
    formatter = Formatter(FormatterSyntax.GAS)
    formatter.uppercase_hex = False
    for instruction in Decoder(64, code, ip=layout.BASE + start):
        text, remark = formatter.format(instruction), _remark(instruction)
        yield f"  {instruction.ip:x}:  " + (f"{text:<38} # {remark}" if remark else text)


def listing(program: ir.Program, seen: Mapping[str, Difference]) -> str:
    secrets = secrets_of(program)
    lines = [f"# threats: {', '.join(program.threats)}"]
    lines += (f"# {_step(step, secrets.get(n, ()))}" for n, step in enumerate(program.steps))
    for number, code in enumerate(code_of_functions(program)):
        if program.functions[number]:
            lines += [f"f{number}:", *_assembly(code, layout.FUNCTION_STARTS[number])]
    for channel, difference in seen.items():
        lines += [f"# first difference in {channel}:", f"#   {difference.first}"]
        lines.append(f"#   {difference.second}")
    return "\n".join(lines) + "\n"
