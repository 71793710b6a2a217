"""The code that a process can reach: by branches, and by pointers that reachable code can get."""

import bisect
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from isvgen.program.code import Code, Use

# What the dynamic linkers of glibc and musl, and the unwinder, call with no relocation.
FOUND_BY_NAME = (
    "__libc_early_init",
    "malloc",
    "calloc",
    "realloc",
    "free",
    "pthread_mutex_lock",
    "pthread_mutex_unlock",
    "__dls2b",
    "__dls3",
    "__gcc_personality_v0",
    "__gxx_personality_v0",
)


class Place(NamedTuple):
    code: Code
    address: int


class Reach:
    """`mapped` has the programs, by default its first, with their modules and libraries."""

    def __init__(
        self, mapped: Sequence[Code], modules: Sequence[Code], programs: Sequence[Code] = ()
    ) -> None:
        self.syscalls: list[Place] = []
        self.data: list[Place] = []  # whose address reachable code can get
        self.branches_to: dict[Place, list[Place]] = defaultdict(list)
        self.pointed_at: set[Place] = set()  # so called from places that we do not know
        self.taken_at: dict[Place, list[Place]] = defaultdict(list)  # by instructions
        self.symbols_used: dict[str, set[Code]] = defaultdict(set)
        self._mapped = mapped
        # Every definition, since one that interposes often goes on to the next.
        self._definitions: dict[str, list[Place]] = defaultdict(list)
        for code in mapped:
            for symbol, addresses in code.binary.exports.items():
                self._definitions[symbol] += [Place(code, address) for address in addresses]
        # Only the instruction that names it reads an entry of the GOT.
        self._slots = {c: sorted(c.binary.pointers.keys() - c.binary.import_slots) for c in mapped}
        self._seen: set[Place] = set()
        self._pending: list[Place] = []

        self._add_roots(programs or mapped[:1], modules)
        while self._pending:
            code, start = self._pending.pop()
            if code.binary.is_code(start):
                self._follow_function(code, code.function_at(start))
            else:
                self.data.append(Place(code, start))
                self._follow_pointers(code, *code.data_at(start))

    def _add_roots(self, programs: Sequence[Code], modules: Sequence[Code]) -> None:
        is_dynamic = any(program.binary.interpreter for program in programs)
        for code in self._mapped:
            # The dynamic linker is the one library that needs no other and has an entry point.
            is_loader = is_dynamic and not code.binary.needed
            starts = [code.binary.entry] if code in programs or is_loader else []
            for address in (*starts, *code.binary.run_by_loader):
                self._point_at(code, address)
            for table in code.binary.read_by_loader:
                self._follow_pointers(code, table.start, table.stop)
            if code.binary.is_go:  # its linker drops dead code, and methods have no pointers
                for start in code.binary.functions:
                    self._visit(code, start)
        for program in programs:
            for slot in self._slots[program]:
                self._load(program, slot)
        for code in (*modules, *(program for program in programs if not program.binary.entry)):
            for address in {a for versions in code.binary.exports.values() for a in versions}:
                self._point_at(code, address)
        copied = (name for program in programs for name in program.binary.copied)
        for name in (*FOUND_BY_NAME, *copied):
            for place in self._definitions[name]:
                self._point_at(*place)

    def _kept_at(self, code: Code, slot: int) -> list[Place]:
        pointer = code.binary.pointers.get(slot)
        if isinstance(pointer, str):
            self.symbols_used[pointer].add(code)
            return self._definitions[pointer]
        return [] if pointer is None else [Place(code, pointer)]

    def _past_stub(self, code: Code, address: int) -> list[Place]:
        slot = code.slot_of_stub(address) if code.binary.is_code(address) else None
        return [Place(code, address)] if slot is None else self._kept_at(code, slot)

    def _visit(self, code: Code, address: int) -> None:
        is_code = code.binary.is_code(address)
        place = Place(code, code.function_at(address).start if is_code else address)
        if place not in self._seen:
            self._seen.add(place)
            self._pending.append(place)

    def _point_at(self, code: Code, address: int) -> None:
        for place in self._past_stub(code, address):
            self.pointed_at.add(place)
            self._visit(*place)

    def _load(self, code: Code, slot: int) -> None:
        for place in self._kept_at(code, slot):
            self._point_at(*place)

    def _follow_pointers(self, code: Code, start: int, end: int) -> None:
        slots = self._slots[code]
        for slot in slots[bisect.bisect_left(slots, start) : bisect.bisect_left(slots, end)]:
            self._load(code, slot)

    def _follow_function(self, code: Code, function: range) -> None:
        for site, use, target in code.references(function):
            if use is Use.SYSCALL:
                self.syscalls.append(Place(code, site))
            elif use is Use.LOAD:
                self._load(code, target)
            elif use is Use.ADDRESS:
                self.taken_at[Place(code, target)].append(Place(code, site))
                self._point_at(code, target)
            elif use is not Use.SWITCH:
                follow = self._past_stub if use is Use.BRANCH else self._kept_at
                for place in follow(code, target):
                    self.branches_to[place].append(Place(code, site))
                    self._visit(*place)
