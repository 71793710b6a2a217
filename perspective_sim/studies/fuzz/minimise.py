"""Cutting a program down while it still leaks. Each start of the guest tries many cuts."""

from collections.abc import Collection, Iterator, Sequence
from itertools import count
from typing import Literal, TypeVar

from perspective_sim.studies.fuzz.program import Block, Part, Program, every
from perspective_sim.studies.fuzz.sandbox import Differences, Judge
from perspective_sim.studies.fuzz.secrecy import secrets_of

# A part by its place in reading order, or a threat by its place in the list.
Cut = tuple[Literal["drop", "unwrap", "threat"], int]
Kept = TypeVar("Kept", bound=Part)


def _cuts_of(program: Program) -> Iterator[Cut]:
    operations = (each for function in program.functions for each in every(function))
    for place, part in enumerate((*operations, *program.steps)):
        yield "drop", place
        if isinstance(part, Block) and part.body:
            yield "unwrap", place
    yield from (("threat", place) for place in range(len(program.threats)))


def _after(program: Program, cuts: Collection[Cut]) -> Program:
    places = count()

    def kept(parts: Sequence[Kept]) -> list[Kept]:
        left: list[Kept] = []
        for part in parts:
            place, body = next(places), kept(getattr(part, "body", ()))
            if ("drop", place) in cuts:
                continue
            if ("unwrap", place) in cuts:
                left += body
            else:
                left.append(
                    part.model_copy(update={"body": body}) if hasattr(part, "body") else part
                )
        return left

    return Program(
        functions=[kept(function) for function in program.functions],
        steps=kept(program.steps),
        restricted=program.restricted,
        threats=[each for n, each in enumerate(program.threats) if ("threat", n) not in cuts],
    )


def _judged(programs: Sequence[Program], judge: Judge) -> list[Differences]:
    """One that has no secret cannot leak, and is not run."""
    worth = [bool(secrets_of(program)) for program in programs]
    found = iter(judge([program for program, runs in zip(programs, worth, strict=True) if runs]))
    return [next(found) if runs else {} for runs in worth]


def minimise(program: Program, seen: Differences, judge: Judge) -> tuple[Program, Differences]:
    """No one part, and no one threat, can be taken from the result."""
    while True:
        cuts = list(_cuts_of(program))
        alone = _judged([_after(program, [cut]) for cut in cuts], judge)
        if not (harmless := [cut for cut, leak in zip(cuts, alone, strict=True) if leak]):
            return program, seen
        made, seen = [harmless.pop(0)], next(filter(None, alone))
        # Cuts that are harmless alone may not be so together. Make as many as can be, in order.
        while harmless:
            more = [_after(program, made + harmless[: n + 1]) for n in range(len(harmless))]
            leaks = [seen, *_judged(more, judge)]
            most = max(n for n, leak in enumerate(leaks) if leak)
            made, seen, harmless = made + harmless[:most], leaks[most], harmless[most + 1 :]
        program = _after(program, made)
