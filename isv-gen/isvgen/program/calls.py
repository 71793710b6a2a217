"""The system calls that programs can reach."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache

from isvgen import syscalls
from isvgen.errors import IsvError
from isvgen.program.binary import Binary
from isvgen.program.choice import every_library
from isvgen.program.code import Code
from isvgen.program.launch.follow import Loading, follow, initial_state
from isvgen.program.linker import Binaries, Linker
from isvgen.program.modules import opened_at_run_time, preloaded
from isvgen.program.numbers import Tracer
from isvgen.program.reach import Reach
from isvgen.radare2 import Radare2
from isvgen.root import Root


@dataclass(frozen=True)
class ProgramCalls:
    names: frozenset[str]
    unresolved: tuple[str, ...]  # sites that may make other calls too, and files that are missing
    programs: tuple[str, ...]  # as found in the root
    dlopen_users: tuple[str, ...]  # the modules that they choose at run time must be named
    modules: tuple[str, ...] = ()  # named, preloaded or opened; all that they export counts
    unresolved_commands: tuple[str, ...] = ()  # why every executable of the image was taken


class _Analysis:
    def __init__(self, root: Root, named_modules: Sequence[str], radare2: Radare2) -> None:
        self.binaries = Binaries(root)
        self.numbers: set[int] = set()
        self.unresolved: set[str] = set()
        self.programs: set[str] = set()
        self.modules: set[str] = set()
        self.dlopen_users: set[str] = set()
        self._named_modules = named_modules
        self._code_of = cache(Code)
        self._sites_in = cache(radare2.syscall_sites)

    def add_program(self, program: Binary, loading: Loading) -> None:
        """Under each LD_LIBRARY_PATH with which it can start. There must be one."""
        linkers = [Linker(self.binaries, program, path) for path in sorted(loading.library_paths)]
        missing = {linker: linker.load(program)[1] for linker in linkers}
        if all(missing.values()):
            raise IsvError(missing[linkers[-1]][0])
        for linker in linkers:
            if not missing[linker]:
                modules = [*self._named(linker), *preloaded(linker, loading.preloads)]
                self._add_process(linker, [program], linker.load(program)[0], modules)

    def add_everything(self, paths: Iterable[str], loading: Loading) -> None:
        """Programs that may never run, so a broken one is only listed. Those of one dynamic linker
        count as one process, which is far quicker. A library that none links is a module of it."""
        folders = sorted({folder for path in loading.library_paths for folder in path})
        groups: dict[str, list[Linker]] = defaultdict(list)
        for program in self._readable(paths):
            groups[program.interpreter or program.name].append(
                Linker(self.binaries, program, folders)
            )
        mapped = {
            key: [binary for linker in group for binary in self._load(linker, linker.program)]
            for key, group in groups.items()
        }
        linked = {binary for binaries in mapped.values() for binary in binaries}
        for key, group in groups.items():
            modules = [*self._named(group[0]), *preloaded(group[0], loading.preloads)]
            if group[0].program.interpreter:
                libraries = self._readable(every_library(self.binaries.root))
                modules += [library for library in libraries if library not in linked]
            self._add_process(group[0], [each.program for each in group], mapped[key], modules)

    def _readable(self, paths: Iterable[str]) -> list[Binary]:
        found = []
        for path in paths:
            try:
                found.append(self.binaries.open(path))
            except IsvError as error:
                self.unresolved.add(str(error))
        return list(dict.fromkeys(found))

    def _named(self, linker: Linker) -> Iterable[Binary]:
        for name in self._named_modules if linker.program.needed else ():
            found = [self.binaries.open(name)] if "/" in name else linker.find(name)
            if not found:
                raise IsvError(linker.lack(linker.program, name))
            yield from found

    def _load(self, linker: Linker, first: Binary) -> list[Binary]:
        mapped, missing = linker.load(first)
        self.unresolved.update(missing)
        return mapped

    def _add_process(
        self, linker: Linker, programs: list[Binary], mapped: list[Binary], modules: list[Binary]
    ) -> None:
        """Until the code that is reached opens no more modules."""
        new = modules
        while True:
            mapped = [*mapped, *(binary for each in new for binary in self._load(linker, each))]
            reach = Reach(
                [self._code_of(binary) for binary in dict.fromkeys(mapped)],
                [self._code_of(binary) for binary in dict.fromkeys(modules)],
                [self._code_of(binary) for binary in programs],
            )
            if not (new := list(set(opened_at_run_time(linker, reach)).difference(modules))):
                break
            modules = [*modules, *new]
        self.programs.update(program.name for program in programs)
        self.modules.update(module.name for module in modules)
        self.dlopen_users.update(code.binary.name for code in reach.symbols_used.get("dlopen", ()))
        self._add_calls(reach)

    def _add_calls(self, reach: Reach) -> None:
        tracer = Tracer(reach)
        for site in reach.syscalls:
            traced = tracer.numbers(site)
            self.numbers |= traced.found
            if (emulated := self._sites_in(site.code.binary.source).get(site.address)) is not None:
                self.numbers.add(emulated)
            lost = traced.lost_at or (set() if traced.found else {site})
            self.unresolved |= {place.code.describe(place.address) for place in lost}


def reachable_calls(
    root: Root,
    programs: Sequence[str],
    modules: Sequence[str] = (),
    radare2: Radare2 | None = None,
) -> ProgramCalls:
    """`modules` are what the programs open with dlopen or preload: paths, or library names. Those
    that the root's environment, scripts and configuration name are found without that."""
    analysis = _Analysis(root, modules, radare2 or Radare2())
    launch = follow(root, [*root.entrypoint, *root.arguments])
    paths = [root.find_program(name) for name in programs]
    is_whole_image = bool(launch.unresolved and launch.programs and {*launch.programs} <= {*paths})

    loadings: dict[str | None, Loading] = defaultdict(Loading)  # by the program's real path
    overall, unscripted = Loading(), Loading()
    overall.allow_for(initial_state(root))
    unscripted.allow_for(initial_state(root))
    for path, loading in launch.programs.items():
        loadings[root.resolve(path)].merge(loading)
        overall.merge(loading)
    certain = paths[:1] if is_whole_image else paths
    for program in dict.fromkeys(map(analysis.binaries.open, certain)):
        analysis.add_program(program, loadings.get(program.name, unscripted))
    if is_whole_image:
        analysis.add_everything(paths, overall)

    names = {syscalls.NAMES[number] for number in analysis.numbers if number in syscalls.NAMES}
    return ProgramCalls(
        names=frozenset(names) | syscalls.IMPLIED,
        unresolved=tuple(sorted(analysis.unresolved)),
        programs=tuple(sorted(analysis.programs)),
        dlopen_users=tuple(sorted(analysis.dlopen_users)),
        modules=tuple(sorted(analysis.modules)),
        unresolved_commands=tuple(launch.unresolved if is_whole_image else ()),
    )
