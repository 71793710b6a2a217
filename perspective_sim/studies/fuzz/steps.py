"""The machine code of a program's steps. It changes the views as the kernel does: first the table,
and then an invalidation. It lies in no ISV, and no wrong path gets past the fences of a call."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import count

from iced_x86 import Code

from perspective_sim.guest.job import PAYLOAD_ADDRESS
from perspective_sim.studies.fuzz import layout, x86
from perspective_sim.studies.fuzz import program as ir
from perspective_sim.studies.fuzz.layout import BASE, DATA, PAGE
from perspective_sim.studies.fuzz.secrecy import REGISTER, Views, keeps_to_the_dsv, secrets_of
from perspective_sim.studies.fuzz.x86 import ABI, RAX, At, clear, load, store, write_register

PROBES = [
    layout.PROBE + value * layout.STRIDES["set"] for value in reversed(range(layout.PUBLIC_COPIES))
]


def _switch(step: ir.Switch) -> bytes:
    view = step.view and PAYLOAD_ADDRESS + layout.root_of(step.view) | step.view
    if step.local is None:
        return write_register("VIEW", view)
    local = write_register("LOCAL", BASE + DATA + step.local * PAGE)
    return local + write_register("VIEW", view | ABI["VIEW_HAS_LOCAL"])


def _leaves(views: Views) -> list[int]:
    """The bits of each view's data pages."""
    leaves = [0] * ir.VIEWS
    for page, view in views.owners.items():
        leaves[view] |= 1 << page - ir.FIRST_OWNED
    return leaves


def _give(step: ir.Give, before: Sequence[int], after: Sequence[int]) -> Iterator[bytes]:
    first = (BASE + DATA + step.pages.start * PAGE) & ABI["INV_ADDR_MASK"]
    pages = first | max(len(step.pages) - 1, 0) << ABI["INV_COUNT_SHIFT"]
    for view in range(1, ir.VIEWS):
        if step.pages and (before[view] != after[view] or view == step.view):
            yield x86.assign(At(layout.leaf_of(view)), after[view])
            yield write_register("INVALIDATE", view | (ABI["INV_ALL_DSV"] if step.flush else pages))


@cache
def fill_isv(view: int, function: int, *, trusted: bool) -> bytes:
    stores = (store(At(word), RAX) for word in layout.isv_words(view, function))
    return x86.assign(RAX, -trusted) + b"".join(stores)


def _wait(step: ir.Wait, lines: Iterator[int]) -> bytes:
    """The jump lets the qemu engine's refills go on before the next step changes their tables."""
    places = (layout.CACHED_ZERO if step.cached else next(lines) for _ in range(step.loads))
    loads = b"".join(load(RAX, At(place, added=RAX)) for place in places)
    return x86.code(Code.AND_RM64_IMM8, RAX, x86.Number(0)) + loads + x86.branch(Code.JMP_REL32_64)


def _call(target: int, address: int) -> bytes:
    return x86.branch(Code.CALL_REL32_64, target - address - len(x86.branch(Code.CALL_REL32_64)))


def _map(pages: Iterable[int], address: int) -> bytes:
    """These data pages, and no others."""
    chosen = x86.assign(RAX, sum(1 << page for page in pages))
    return chosen + _call(layout.MAP_PAGES, address + len(chosen))


def _run(step: ir.Run, number: int, secrets: Sequence[int], address: int) -> bytes:
    """The step's code is to start at that address."""
    cells = [At(layout.DATA_FRAMES + layout.cell_offset(c)) for c in secrets if c != REGISTER]
    stores = b"".join(store(cell, RAX) for cell in cells)
    before = load(RAX, At(layout.SECRET)) + stores if cells else b""
    before += load(x86.HELD, At(layout.SECRET)) if REGISTER in secrets else b""
    before += x86.assign(x86.BITS, step.bits)
    before += x86.point(x86.COLD, At(layout.PUBLIC + number * layout.DELAY_BYTES))
    before += clear(RAX) + x86.FENCES
    call = _call(layout.FUNCTION_STARTS[step.function], address + len(before))
    return before + call + x86.LFENCE + (clear(x86.HELD) + clear(RAX) + stores if secrets else b"")


def code_of_steps(program: ir.Program, then: int, *, mapped: bool) -> bytes:
    """It ends with a jump to that address. If `mapped`, a call that needs only the DSV runs with
    nothing else mapped."""
    made, views, secrets = bytearray(), Views(), secrets_of(program)
    lines = count(layout.ZEROS + layout.LARGE // 2, layout.DELAY_STRIDE)
    for number, step in enumerate(program.steps):
        match step:
            case ir.Run():
                restricted = mapped and keeps_to_the_dsv(program, step, views)
                if restricted:
                    made += _map(filter(views.has_page, range(ir.PAGES)), layout.STEPS + len(made))
                made += _run(step, number, secrets.get(number, ()), layout.STEPS + len(made))
                if restricted:
                    made += _map(range(ir.PAGES), layout.STEPS + len(made))
            case ir.Wait():
                made += _wait(step, lines)
            case ir.Give():
                before = _leaves(views)
                views.take(step)
                made += b"".join(_give(step, before, _leaves(views)))
            case ir.Trust():
                made += fill_isv(step.view, step.function, trusted=step.trusted)
                made += write_register("INVALIDATE", step.view | ABI["INV_ALL_ISV"])
            case ir.Switch():
                views.take(step)
                made += _switch(step)
            case ir.Touch():
                places = PROBES if step.page is None else [DATA + step.page * PAGE + PAGE // 2]
                made += b"".join(load(RAX, At(place)) for place in places)
    end = layout.STEPS + len(made + x86.branch(Code.JMP_REL32_64))
    return bytes(made + x86.branch(Code.JMP_REL32_64, then - end))
