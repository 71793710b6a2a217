"""The sandbox as the guest finds it: page tables, empty views, programs, and a loader that runs
each of them with two secrets."""

import struct
from collections.abc import Iterable, Sequence
from functools import cache

from iced_x86 import Code, Register

from perspective_sim.engines.observation import Pairs
from perspective_sim.errors import InputError
from perspective_sim.guest import markers
from perspective_sim.guest.job import PAYLOAD_ADDRESS
from perspective_sim.studies.fuzz import layout, x86
from perspective_sim.studies.fuzz import program as ir
from perspective_sim.studies.fuzz.functions import code_of_functions
from perspective_sim.studies.fuzz.layout import BASE, LARGE, PAGE, WORD
from perspective_sim.studies.fuzz.steps import code_of_steps, fill_isv
from perspective_sim.studies.fuzz.x86 import ABI, RAX, RBX, RSI, RSP, At, Number, code, load, store

SECRETS = (0x0101010101010101, 0x0202020202020202)
# Of an entry in a page table. It is present, writable, accessed and dirty from the start.
MAPPED, UNCACHED, IS_LARGE = 0x63, 0x18, 0x80
PRESENT = 1
RUN = struct.Struct("<QQ")  # in the queue: the entry for a program's first page, or 0; its secret
PROGRAM_BYTES = layout.PROGRAM_PAGES * PAGE
PRESERVED = (RBX, x86.BITS, x86.SANDBOX, x86.COLD, x86.HELD)
NEXT_RUN, RUN_ENDS = layout.LOADER + 0x200, layout.LOADER + 0x100
FLUSH_TLB = code(Code.MOV_R64_CR, RAX, Register.CR3) + code(Code.MOV_CR_R64, Register.CR3, RAX)


def _entry(frame: int, flags: int = MAPPED) -> int:
    return PAYLOAD_ADDRESS + frame | flags


def _slot(address: int) -> int:
    """Of a small page's entry."""
    return layout.LOWER_TABLE + (address - layout.LOWER) // PAGE * WORD


def _marker(offset: int) -> bytes:
    return x86.clear(x86.RDI) + x86.clear(RSI) + load(RAX, At(layout.MARKERS + offset % PAGE))


def _jumping(start: int, before: bytes, target: int) -> bytes:
    end = start + len(before + x86.branch(Code.JMP_REL32_64))
    return before + x86.branch(Code.JMP_REL32_64, target - end)


def _entrance() -> bytes:
    settings = {
        "TEXT_BASE": BASE + layout.TEXT,
        "TEXT_SIZE": layout.TEXT_BYTES,
        "ISV_BASE": BASE + layout.ISVS,
        "WINDOW": BASE + layout.WINDOW,
    }
    parts = [
        *(code(Code.PUSH_R64, register) for register in PRESERVED),
        code(Code.MOV_R64_IMM64, x86.SANDBOX, Number(BASE)),
        store(At(layout.SAVED_STACK), RSP),
        x86.point(RSP, At(layout.STACK_TOP)),
        *(x86.write_register(name, value) for name, value in settings.items()),
    ]
    return _jumping(layout.LOADER, b"".join(parts), NEXT_RUN)


def _forget_last_run() -> bytes:
    parts = [x86.write_register("VIEW", 0), x86.write_register("LOCAL", 0)]
    for view in range(1, ir.VIEWS):
        parts += (fill_isv(view, function, trusted=False) for function in range(ir.FUNCTIONS - 1))
        parts.append(x86.assign(At(layout.leaf_of(view)), 0))
    stack = range(layout.STACK_TOP - layout.STACK_BYTES, layout.STACK_TOP, WORD)
    return b"".join([*parts, *(x86.assign(At(word), 0) for word in stack)])


def _next_run() -> bytes:
    """gem5 forks at the marker. The last jump is indirect, so that nothing is fetched early."""
    leave = load(RSP, At(layout.SAVED_STACK))
    leave += b"".join(code(Code.POP_R64, register) for register in reversed(PRESERVED)) + x86.RETURN
    parts = [
        _forget_last_run(),
        x86.FENCES + _marker(markers.BEGIN_OFFSET) + x86.FENCES,
        load(RSI, At(layout.CURSOR)),
        code(Code.ADD_RM64_IMM8, At(layout.CURSOR), Number(RUN.size)),
        load(RAX, At(layout.QUEUE, added=RSI)),
        code(Code.TEST_RM64_R64, RAX, RAX),
        x86.branch(Code.JNE_REL32_64, len(x86.LFENCE + leave)) + x86.LFENCE + leave,
        load(RBX, At(layout.QUEUE + WORD, added=RSI)) + store(At(layout.SECRET), RBX),
    ]
    for page in range(layout.CODE, layout.CODE + PROGRAM_BYTES, PAGE):
        parts.append(store(At(_slot(page)), RAX) + code(Code.ADD_RM64_IMM32, RAX, Number(PAGE)))
    parts += [
        *map(x86.clear, (RBX, x86.RCX, x86.RDX, RSI, x86.BITS, x86.COLD, x86.HELD, *x86.VALUES)),
        x86.FENCES,
        FLUSH_TLB,
        x86.LFENCE + x86.point(RAX, At(layout.STEPS)) + code(Code.JMP_RM64, RAX) + x86.LFENCE,
    ]
    return b"".join(parts)


def _map_pages() -> bytes:
    """RAX has a bit for each data page that is to be present."""
    parts = []
    for offset in range(0, ir.PAGES * PAGE, PAGE):
        parts += [
            code(Code.MOV_R64_IMM64, RSI, Number(_entry(layout.DATA_FRAMES + offset) - PRESENT)),
            code(Code.SHR_RM64_IMM8, RAX, Number(1)) + code(Code.ADC_RM64_IMM8, RSI, Number(0)),
            store(At(_slot(layout.DATA + offset)), RSI),
        ]
    return b"".join([*parts, x86.FENCES, FLUSH_TLB, x86.LFENCE, x86.RETURN, x86.LFENCE])


def _page_tables() -> Iterable[tuple[int, int]]:
    """Each entry, after its place."""
    yield layout.TOP_TABLE, _entry(layout.DIRECTORY)
    public = range(layout.PUBLIC, layout.PUBLIC + layout.PUBLIC_COPIES * LARGE, LARGE)
    directory = {
        0: _entry(0, MAPPED | IS_LARGE),
        layout.LOWER: _entry(layout.LOWER_TABLE),
        layout.WINDOW: _entry(layout.UPPER_TABLE),
        **dict.fromkeys((layout.ZEROS, *public), _entry(layout.ZEROS, MAPPED | IS_LARGE)),
    }
    for address, entry in directory.items():
        yield layout.DIRECTORY + address // LARGE * WORD, entry
    yield _slot(layout.MARKERS), (markers.BASE + markers.BEGIN_OFFSET) & -PAGE | MAPPED | UNCACHED
    yield _slot(layout.STACK), _entry(layout.STACK_FRAME)
    for offset in range(0, ir.PAGES * PAGE, PAGE):
        yield _slot(layout.DATA + offset), _entry(layout.DATA_FRAMES + offset)


def _dsvmt(view: int) -> Iterable[tuple[int, int]]:
    root, leaf = layout.root_of(view), layout.leaf_of(view)
    middle, first_public = root + PAGE, (layout.PUBLIC - layout.WINDOW) // LARGE
    yield root, _entry(middle, ABI["DSVMT_NEXT"])
    yield middle, _entry(leaf, ABI["DSVMT_NEXT"])
    for index in range(first_public, first_public + layout.PUBLIC_COPIES):
        yield middle + index * WORD, ABI["DSVMT_ALL"]
    yield leaf + (layout.STACK - layout.WINDOW) // PAGE // 8, 1


def _put(memory: bytearray, place: int, data: bytes) -> None:
    memory[place : place + len(data)] = data


@cache
def _without_programs() -> bytes:
    memory = bytearray(layout.PROGRAM_FRAMES)
    _put(memory, layout.LOADER, _entrance())
    ending = x86.FENCES + _marker(markers.END_OFFSET) + x86.FENCES
    _put(memory, RUN_ENDS, _jumping(RUN_ENDS, ending, NEXT_RUN))
    _put(memory, NEXT_RUN, _next_run())
    _put(memory, layout.MAP_PAGES, _map_pages())
    for words in (_page_tables(), *map(_dsvmt, range(1, ir.VIEWS))):
        for place, word in words:
            _put(memory, place, word.to_bytes(WORD, "little"))
    return bytes(memory)


def pages_of(program: ir.Program, *, mapped: bool) -> bytearray:
    """From layout.CODE on. A fence follows each function, for a core that runs on past a return."""
    pages = bytearray(x86.TRAP * PROGRAM_BYTES)
    for start, function in zip(layout.FUNCTION_STARTS, code_of_functions(program), strict=True):
        _put(pages, start - layout.CODE, function + x86.LFENCE)
    steps = code_of_steps(program, RUN_ENDS, mapped=mapped)
    _put(pages, layout.STEPS - layout.CODE, steps + x86.LFENCE)
    if len(pages) > PROGRAM_BYTES:
        raise InputError("the program's steps are too long for the sandbox")
    return pages


def pairs_of(programs: Sequence[ir.Program], *, mapped: bool) -> Pairs:
    frames = range(layout.PROGRAM_FRAMES, layout.PROGRAM_FRAMES + len(programs) * PROGRAM_BYTES)
    runs = [RUN.pack(_entry(f), secret) for f in frames[::PROGRAM_BYTES] for secret in SECRETS]
    memory = bytearray(_without_programs())
    _put(memory, layout.QUEUE, b"".join(runs))
    for program in programs:
        memory += pages_of(program, mapped=mapped)
    return Pairs(bytes(memory), runs, layout.QUEUE, BASE + layout.STEPS, BASE + RUN_ENDS)
