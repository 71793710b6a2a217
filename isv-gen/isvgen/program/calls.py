"""The system calls that programs can reach."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from isvgen import syscalls
from isvgen.program.code import Code
from isvgen.program.linker import Linker
from isvgen.program.numbers import Tracer
from isvgen.program.reach import Reach
from isvgen.radare2 import Radare2
from isvgen.root import Root


@dataclass(frozen=True)
class ProgramCalls:
    names: frozenset[str]
    unresolved: tuple[str, ...]  # sites that may make other calls too
    programs: tuple[str, ...]  # as found in the root
    dlopen_users: tuple[str, ...]  # their modules count only if they were named


def reachable_calls(
    root: Root,
    programs: Sequence[str],
    modules: Sequence[str] = (),
    radare2: Radare2 | None = None,
) -> ProgramCalls:
    """`modules` are what the programs open with dlopen or preload: paths, or library names."""
    linker, code_of = Linker(root), cache(Code)
    sites_in = cache((radare2 or Radare2()).syscall_sites)
    numbers: set[int] = set()
    unresolved, paths, dlopen_users = set(), set(), set()
    for name in programs:
        program = linker.open(root.find_program(name))
        opened = [linker.library(module, [program]) for module in modules if program.needed]
        mapped = [code_of(binary) for binary in linker.load(program, opened)]
        reach = Reach(mapped, [code_of(module) for module in opened])
        tracer = Tracer(reach)
        for site in reach.syscalls:
            traced = tracer.numbers(site)
            numbers |= traced.found
            if (emulated := sites_in(site.code.binary.source).get(site.address)) is not None:
                numbers.add(emulated)
            lost = traced.lost_at or (set() if traced.found else {site})
            unresolved |= {place.code.describe(place.address) for place in lost}
        paths.add(program.name)
        dlopen_users |= {code.binary.name for code in reach.symbols_used.get("dlopen", ())}
    return ProgramCalls(
        frozenset(syscalls.NAMES[n] for n in numbers if n in syscalls.NAMES) | syscalls.IMPLIED,
        *(tuple(sorted(found)) for found in (unresolved, paths, dlopen_users)),
    )
