"""Random programs. Each keeps to a few pages and registers, so that its parts meet."""

from collections.abc import Iterator, Sequence
from random import Random
from typing import get_args

from perspective_sim.studies.fuzz import program as ir
from perspective_sim.studies.fuzz.program import Operation, Program, Step, Threat
from perspective_sim.studies.fuzz.secrecy import secrets_of

ALL_BITS = (1 << ir.BITS) - 1
MOST_DEPTH = 3
READS: tuple[ir.ReadBy, ...] = (*get_args(ir.ReadBy), "mov", "split", "split")
WRITES: tuple[ir.WriteBy, ...] = (*get_args(ir.WriteBy), "mov", "mov")
SENDS: tuple[ir.SendBy, ...] = (*get_args(ir.SendBy), "load", "load")


class _Author:
    def __init__(self, random: Random, threats: Sequence[Threat]) -> None:
        self.random, self.threats = random, list(threats)
        self.sends = [by for by in SENDS if by != "store" or "store" in threats]
        # Often at the edge of a window, or of an entry of the DSV cache.
        first = random.choice((7, 15, 15, random.randrange(ir.FIRST_OWNED, ir.PAGES - 3)))
        self.pages = [first, first + 1, first + random.choice((0, 1, 2))]
        self.functions: list[int] = []  # those that do something
        self.room = 0  # for operations in the function that is being written

    def below(self, limit: int) -> int:
        return int(self.random.random() * limit)

    def chance(self, share: float) -> bool:
        return self.random.random() < share

    def register(self) -> int:
        return 0 if self.chance(0.6) else self.below(ir.REGISTERS)

    def delay(self) -> int:
        return self.random.choice((0, 1, 2, 2, 3, 3))

    def cell(self, by: str) -> int:
        return 2 * self.random.choice(self.pages) + (by == "split" or self.chance(0.5))

    def read(self, into: int) -> ir.Read:
        by = self.random.choice(READS)
        return ir.Read(by=by, cell=self.cell(by), into=into)

    def write(self, cell: int | None = None) -> ir.Write:
        by = self.random.choice(WRITES) if cell is None else "mov"
        cell = self.cell(by) if cell is None else cell
        return ir.Write(by=by, cell=cell, source=self.register(), delay=self.delay())

    def mix(self, source: int, into: int) -> ir.Mix:
        return ir.Mix(by=self.random.choice(get_args(ir.MixBy)), source=source, into=into)

    def send(self, source: int | None) -> ir.Send:
        stride = self.random.choice(get_args(ir.Stride))
        return ir.Send(by=self.random.choice(self.sends), source=source, stride=stride)

    def gadget(self) -> list[Operation]:
        """A value is read, and then sent."""
        read = self.read(value := self.register())
        made: list[Operation] = [read]
        if "bypass" in self.threats and self.chance(0.25):
            made[:0] = [self.write(cell) for cell in read.cells]
        if self.chance(0.2):
            made.append(self.mix(value, value := self.register()))
        if "branch" in self.threats and self.chance(0.15):
            return [*made, ir.IfOdd(source=value, body=[self.read(self.register())])]
        return [*made, self.send(value)]

    def simple(self, function: int) -> list[Operation]:
        kind, later = self.below(20), range(function + 1, ir.FUNCTIONS)
        if kind < 3 and later:
            if_set, if_clear = self.random.choices(later, k=2)
            bit = self.below(ir.BITS)
            return [ir.Call(bit=bit, delay=self.delay(), if_set=if_set, if_clear=if_clear)]
        if kind == 3:
            return [self.write()]
        if kind == 4:
            return [self.read(self.register())]
        if kind == 5:
            return [self.mix(self.register(), self.register())]
        if kind == 6:
            return [self.send(self.register())]
        if kind < 10 and "register" in self.threats:
            return [self.send(None)]
        return self.gadget()

    def block(self, function: int, depth: int) -> Operation:
        self.room -= 1
        body, delay = self.body(function, depth + 1), self.delay()
        if self.chance(0.2):
            return ir.Return(delay=delay, body=body)
        return ir.If(bit=self.below(ir.BITS), delay=delay, taken=self.chance(0.3), body=body)

    def body(self, function: int, depth: int = 0) -> list[Operation]:
        made: list[Operation] = []
        for _ in range(1 + self.below(2)):
            if depth < MOST_DEPTH and self.room > 3 and self.chance(0.25 if depth else 0.7):
                made.append(self.block(function, depth))
            elif (size := len(list(ir.every(more := self.simple(function))))) <= self.room:
                self.room -= size
                made += more
        return made

    def view(self) -> int:
        return self.random.choice((1, 1, 1, 2, 2, 0))

    def trust(self, function: int, view: int, share: float) -> Step:
        function = min(function, ir.FUNCTIONS - 2)
        return ir.Trust(function=function, view=view, trusted=self.chance(share))

    def switch(self) -> Step:
        local = self.random.choice(self.pages) if self.chance(0.25) else None
        return ir.Switch(view=self.view(), local=local)

    def change(self) -> Step:
        kind = self.below(10)
        if kind < 4:
            before, page = self.random.choice((0, 0, 1, 7)), self.random.choice(self.pages)
            count, view = before + 1 + self.below(2), self.below(ir.VIEWS)
            return ir.Give(first=page - before, count=count, view=view, flush=self.chance(0.2))
        if kind < 7:
            return self.trust(self.random.choice(self.functions), self.view() or 1, 0.25)
        return self.switch()

    def race(self, training: ir.Run) -> list[Step]:
        """Something enters view 1, is used, and leaves while its refill may be in flight."""
        page, function = self.random.choice(self.pages), min(training.function, ir.FUNCTIONS - 2)
        wait = ir.Wait(loads=self.below(6), cached=self.chance(0.8))
        if self.chance(0.5):
            enters, leaves = (ir.Give(first=page, count=1, view=v) for v in (1, 2 * self.below(2)))
            return [enters, ir.Touch(page=page), wait, leaves]
        added, taken = (ir.Trust(function=function, view=1, trusted=t) for t in (True, False))
        return [added, training, wait, taken]

    def episode(self) -> Iterator[Step]:
        """Training, changes of the views, and a call that goes another way."""
        function = self.random.choice(self.functions)
        bits = self.random.choice((ALL_BITS, ALL_BITS, ALL_BITS, 0, self.below(ALL_BITS)))
        for _ in range(self.below(3)):
            yield ir.Run(function=function, bits=bits)
        if self.chance(0.5):
            yield ir.Touch(page=self.random.choice(self.pages))
        if self.chance(0.4):
            yield ir.Touch(page=None)
        yield ir.Wait(loads=self.below(6))
        if self.chance(0.25):
            yield from self.race(ir.Run(function=function, bits=bits))
        else:
            yield from (self.change() for _ in range(self.below(3)))
            if self.chance(0.3):
                yield ir.Touch(page=self.random.choice((*self.pages, None)))
                yield ir.Wait(loads=self.below(6))
        yield ir.Run(
            function=function, bits=~bits & ALL_BITS if self.chance(0.6) else self.below(16)
        )

    def steps(self) -> Iterator[Step]:
        for page in sorted(set(self.pages)):
            yield ir.Give(first=page, count=1, view=self.view())
        for function in self.functions:
            for view, share in ((1, 0.75), (2, 0.4)):
                if function < ir.FUNCTIONS - 1 and self.chance(share):
                    yield ir.Trust(function=function, view=view, trusted=True)
        yield ir.Switch(view=1) if self.chance(0.7) else self.switch()
        for _ in range(1 + self.below(3)):
            yield from self.episode()

    def program(self, *, restricted: bool) -> Program:
        self.functions = sorted(self.random.sample(range(ir.FUNCTIONS), 1 + self.below(3)))
        functions: list[list[Operation]] = [[] for _ in range(ir.FUNCTIONS)]
        for number in self.functions:
            self.room = ir.MOST_OPERATIONS
            functions[number] = self.body(number)
        steps = list(self.steps())
        return Program(
            threats=self.threats, restricted=restricted, functions=functions, steps=steps
        )


def generate(
    seed: int, number: int, threats: Sequence[Threat], *, restricted: bool = False
) -> Program:
    """It has a secret, so the threats must include `active` or `passive`."""
    random = Random(f"{seed}/{number}")
    while not secrets_of(program := _Author(random, threats).program(restricted=restricted)):
        pass
    return program
