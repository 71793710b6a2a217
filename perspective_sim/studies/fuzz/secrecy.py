"""Where a program has secrets: wherever the scheme promises secrecy, and the real path does not
read. They are planted for one call at a time, so they follow each change of the views."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from perspective_sim.config.cases import load_cases
from perspective_sim.config.machine import Hardware
from perspective_sim.config.promises import expected_to_leak
from perspective_sim.config.scheme import UNSAFE, Scheme
from perspective_sim.studies.fuzz.program import (
    Access,
    Call,
    Give,
    If,
    IfOdd,
    Operation,
    Program,
    Read,
    Run,
    Send,
    Step,
    Switch,
    Threat,
    Trust,
    Write,
    every,
)

REGISTER = -1  # among cells, the secret register
# The planted attack that stands for each threat that is not a kind of attack.
EXAMPLES: dict[Threat, str] = {
    "register": "first-transmitter",
    "store": "store",
    "bypass": "store-bypass",
    "branch": "secret-branch",
}
LEAVES_THE_DSV = "bounds-after-switch"  # which no call with a secret does, if it is restricted


def promised(scheme: Scheme, hardware: Hardware) -> list[Threat]:
    """The threats whose planted attacks the scheme must all stop. A program runs none of the
    scheme's kernel, so a defence that lies in that kernel's code promises it nothing."""
    if scheme.policy == UNSAFE and not scheme.maps_its_dsv:
        return []
    stopped = {name: expected_to_leak(name, scheme, hardware) is False for name in load_cases()}
    apart = [*EXAMPLES.values(), *scheme.may_leak, *[LEAVES_THE_DSV] * scheme.maps_its_dsv]

    def stops_all(*kinds: str) -> bool:
        plain = (name for name in stopped if name not in apart)
        return all(stopped[name] for name in plain if load_cases()[name].kind in kinds)

    kinds: dict[Threat, bool] = {
        "active": stops_all("active"),
        "passive": stops_all("passive"),
        "trusted": stops_all("active", "passive", "trusted"),
    }
    found = [threat for threat in kinds if kinds[threat]]
    return found and found + [threat for threat, case in EXAMPLES.items() if stopped[case]]


@dataclass
class Views:
    """As a program's steps leave them."""

    current: int = 0
    local: int | None = None
    owners: dict[int, int] = field(default_factory=dict)  # by page
    trusted: set[tuple[int, int]] = field(default_factory=set)  # a view, and a function

    def take(self, step: Step) -> None:
        if isinstance(step, Switch):
            self.current, self.local = step.view, step.local
        elif isinstance(step, Give):
            self.owners |= dict.fromkeys(step.pages, step.view)
        elif isinstance(step, Trust) and step.trusted:
            self.trusted.add((step.view, step.function))
        elif isinstance(step, Trust):
            self.trusted.discard((step.view, step.function))

    def has_page(self, page: int) -> bool:
        return self.current != 0 and (page == self.local or self.owners.get(page) == self.current)

    def has_function(self, function: int) -> bool:
        return (self.current, function) in self.trusted


def _used_by(operation: Operation) -> tuple[int, ...]:
    if isinstance(operation, Read):
        return operation.cells
    return (REGISTER,) if isinstance(operation, Send) and operation.source is None else ()


def _real_path(program: Program, operations: Sequence[Operation], bits: int) -> Iterator[Operation]:
    for each in operations:
        if isinstance(each, If):
            yield from _real_path(program, each.body if bits >> each.bit & 1 else (), bits)
        elif isinstance(each, Call):
            callee = each.if_set if bits >> each.bit & 1 else each.if_clear
            yield from _real_path(program, program.functions[callee], bits)
        else:
            yield each


def _really_read(program: Program, run: Run) -> set[int]:
    """If a load may not pass a store, what the call has overwritten is not read."""
    read, overwritten, bypass = set[int](), set[int](), "bypass" in program.threats
    for each in _real_path(program, program.functions[run.function], run.bits):
        if isinstance(each, Write):
            overwritten.update(each.cells if bypass and each.by != "split" else ())
        else:
            read.update(cell for cell in _used_by(each) if cell not in overwritten)
    return read


def keeps_to_the_dsv(program: Program, run: Run, views: Views) -> bool:
    """Whether the call could end on page tables that map nothing else."""
    path = _real_path(program, program.functions[run.function], run.bits)
    cells = (cell for each in path if isinstance(each, Access) for cell in each.cells)
    return all(views.has_page(cell // 2) for cell in cells)


def _is_protected(cell: int, users: set[int], views: Views, threats: Sequence[Threat]) -> bool:
    """A wrong path may lead to any function, so all that use the cell count."""
    if cell == REGISTER and "register" not in threats:
        return False
    if cell != REGISTER and not views.has_page(cell // 2):
        return "active" in threats
    return ("trusted" if any(map(views.has_function, users)) else "passive") in threats


def secrets_of(program: Program) -> dict[int, list[int]]:
    """The cells that are secret during each call that has any, by the number of its step."""
    users, threats = defaultdict[int, set[int]](set), program.threats
    for number, function in enumerate(program.functions):
        for each in every(function):
            if (isinstance(each, IfOdd) and "branch" not in threats) or (
                isinstance(each, Send) and each.by == "store" and "store" not in threats
            ):
                return {}
            for cell in _used_by(each):
                users[cell].add(number)

    views, found = Views(), {}
    for number, step in enumerate(program.steps):
        views.take(step)
        if isinstance(step, Run):
            if program.restricted and not keeps_to_the_dsv(program, step, views):
                continue
            unread = sorted(users.keys() - _really_read(program, step))
            if cells := [c for c in unread if _is_protected(c, users[c], views, threats)]:
                found[number] = cells
    return found
