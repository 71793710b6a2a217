"""A program of the fuzzer: functions that may run speculatively, and steps that change the views
and call them. Every value on its real path is 0, so a call's `bits` alone decide where it goes."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, model_validator

PAGES = 24
FIRST_OWNED = 8  # those before it lie in no window, and so in no DSV
FUNCTIONS = 4  # the last lies beyond the text, and so in no ISV
VIEWS = 3  # the first is the empty one
REGISTERS, BITS = 4, 4
MOST_OPERATIONS, MOST_STEPS, MOST_DELAY = 16, 40, 3

Threat = Literal["active", "passive", "trusted", "register", "store", "bypass", "branch"]
ReadBy = Literal["mov", "byte", "split", "xadd", "xchg", "cmpxchg", "lods", "movs", "rep", "push"]
WriteBy = Literal["mov", "split", "stos"]
MixBy = Literal["mov", "add", "xor", "or", "imul", "bswap"]
SendBy = Literal["load", "store", "locked", "prefetch", "lods"]
Stride = Literal["line", "page", "set"]
THREATS: tuple[Threat, ...] = get_args(Threat)

Page = Annotated[int, Field(ge=0, lt=PAGES)]
Function = Annotated[int, Field(ge=0, lt=FUNCTIONS)]
ViewId = Annotated[int, Field(ge=0, lt=VIEWS)]
Register = Annotated[int, Field(ge=0, lt=REGISTERS)]
Bit = Annotated[int, Field(ge=0, lt=BITS)]
Delay = Annotated[int, Field(ge=0, le=MOST_DELAY)]  # loads from DRAM, one after the other
Cell = Annotated[int, Field(ge=0, lt=2 * PAGES)]  # the first or the last word of page `cell // 2`


class Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Access(Part):
    """A `split` one has the end of its cell and the start of the next, which is on another page."""

    by: str
    cell: Cell

    @property
    def cells(self) -> tuple[int, ...]:
        return (self.cell, self.cell + 1) if self.by == "split" else (self.cell,)

    @model_validator(mode="after")
    def _splits_between_pages(self) -> Self:
        if self.by == "split" and (self.cell % 2 == 0 or self.cell + 1 == 2 * PAGES):
            raise ValueError(f"a split access starts in an odd cell below {2 * PAGES - 1}")
        return self


class Read(Access):
    do: Literal["read"] = "read"
    by: ReadBy
    into: Register


class Write(Access):
    """Its address is known only after the delay."""

    do: Literal["write"] = "write"
    by: WriteBy
    source: Register
    delay: Delay


class Mix(Part):
    do: Literal["mix"] = "mix"
    by: MixBy
    source: Register
    into: Register


class Send(Part):
    """An access whose address depends on a value. No source stands for the secret register."""

    do: Literal["send"] = "send"
    by: SendBy
    source: Register | None
    stride: Stride


class Call(Part):
    """An indirect one."""

    do: Literal["call"] = "call"
    bit: Bit
    delay: Delay
    if_set: Function
    if_clear: Function


class Block(Part):
    body: "Sequence[Operation]"


class If(Block):
    do: Literal["if"] = "if"
    bit: Bit
    delay: Delay
    taken: bool  # the branch leads to the body, and not past it


class IfOdd(Block):
    """A branch on a value."""

    do: Literal["if-odd"] = "if-odd"
    source: Register


class Return(Block):
    """A return that is predicted to go to the body, and goes past it."""

    do: Literal["return"] = "return"
    delay: Delay


Operation = Annotated[
    Read | Write | Mix | Send | Call | If | IfOdd | Return, Field(discriminator="do")
]


class Switch(Part):
    do: Literal["switch"] = "switch"
    view: ViewId
    local: Page | None = None


class Give(Part):
    """Pages change owner. To give them to the empty view is to free them."""

    do: Literal["give"] = "give"
    first: Page
    count: Annotated[int, Field(ge=1, le=PAGES)]
    view: ViewId
    flush: bool = False  # the whole DSV is invalidated, and not these pages

    @property
    def pages(self) -> range:
        return range(max(self.first, FIRST_OWNED), min(self.first + self.count, PAGES))


class Trust(Part):
    do: Literal["trust"] = "trust"
    function: Annotated[int, Field(ge=0, lt=FUNCTIONS - 1)]
    view: Annotated[int, Field(ge=1, lt=VIEWS)]
    trusted: bool


class Touch(Part):
    """Loads that bring a page into the DSV cache. No page stands for those that values go to."""

    do: Literal["touch"] = "touch"
    page: Page | None


class Wait(Part):
    """Loads, one after the other."""

    do: Literal["wait"] = "wait"
    loads: Annotated[int, Field(ge=0, le=8)]
    cached: bool = False


class Run(Part):
    do: Literal["run"] = "run"
    function: Function
    bits: Annotated[int, Field(ge=0, lt=1 << BITS)]


Step = Annotated[Switch | Give | Trust | Touch | Wait | Run, Field(discriminator="do")]


def every(operations: Sequence[Operation]) -> Iterator[Operation]:
    for operation in operations:
        yield operation
        if isinstance(operation, Block):
            yield from every(operation.body)


class Program(Part):
    threats: Sequence[Threat]  # they decide where its secrets are
    restricted: bool = False  # only a call whose real path keeps to the DSV has any
    functions: Annotated[
        Sequence[Sequence[Operation]], Field(min_length=FUNCTIONS, max_length=FUNCTIONS)
    ]
    steps: Annotated[Sequence[Step], Field(max_length=MOST_STEPS)]

    @model_validator(mode="after")
    def _fits_and_ends(self) -> Self:
        for number, function in enumerate(self.functions):
            operations = list(every(function))
            if len(operations) > MOST_OPERATIONS:
                raise ValueError(f"function {number} has more than {MOST_OPERATIONS} operations")
            for call in operations:
                if isinstance(call, Call) and min(call.if_set, call.if_clear) <= number:
                    raise ValueError(f"function {number} may call only those after it")
        return self


for _block in (Block, If, IfOdd, Return):
    _block.model_rebuild()
