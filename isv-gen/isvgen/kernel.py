"""What a vmlinux file, and any of its modules, say about the kernel's code."""

import bisect
import re
import struct
import tempfile
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import chain
from mmap import ACCESS_READ, mmap
from pathlib import Path

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile
from elftools.elf.segments import NoteSegment

from isvgen import module_files
from isvgen.errors import IsvError
from isvgen.module import Module
from isvgen.symbols import STT_OBJECT, Function, Symbol, functions_in, read_symbols
from isvgen.textfile import as_file

__all__ = ["Function", "KernelImage", "Place"]

MAX_BYTES = 4 << 30
MAPPED_FROM = 128 << 20  # a file so large is mostly debug information, which is left unread
MODULE_SPACE = 1 << 30  # bytes of code and data, in all
PAGE = 4096

Place = tuple[str, int]  # a module, or "" for the kernel, and a distance from its text's start


def _spellings(name: str) -> tuple[str, str, str]:
    return name, re.sub(r"\.\d+", ".N", name), f"{name.partition('.')[0]}.*"


class KernelImage:
    """An x86-64 vmlinux with its symbol table. Raises IsvError for anything else.

    `modules` are files, or folders of them. They are linked at made-up addresses after the kernel.
    With None, they are those that a debug package has beside its vmlinux.
    """

    def __init__(self, path: Path, modules: Iterable[Path] | None = ()) -> None:
        self.path = path
        self.modules: dict[str, Module] = {}  # by name, which is also the order of their addresses
        self._placed: list[Module] = []
        try:
            if path.stat().st_size > MAX_BYTES:
                raise IsvError(f"{path} is larger than the limit of {MAX_BYTES:,} bytes")
            with as_file(path, MAX_BYTES) as plain, plain.open("rb") as file:
                is_large = plain.stat().st_size >= MAPPED_FROM
                self._bytes = (
                    mmap(file.fileno(), 0, access=ACCESS_READ) if is_large else file.read()
                )
                file.seek(0)
                self._parse(ELFFile(file))
        except OSError as error:
            raise IsvError(f"cannot read {path}: {error.strerror}") from error
        except (ELFError, struct.error) as error:
            raise IsvError(f"{path} is not a vmlinux: it is no whole ELF file ({error})") from error
        if modules is None:
            modules = module_files.installed_with(path, self.release)
        self._add_modules(map(Module, module_files.files_among(modules)))

    def _parse(self, elf: ELFFile) -> None:
        if elf["e_machine"] != "EM_X86_64" or elf.elfclass != 64:
            raise IsvError(f"{self.path} is not for x86-64")
        table, strings = elf.get_section_by_name(".symtab"), elf.get_section_by_name(".strtab")
        if table is None or strings is None:
            raise IsvError(f"{self.path} has no symbol table; use the vmlinux that is not stripped")

        self._symbols = [symbol for _, symbol in read_symbols(table.data(), strings.data())]
        self._addresses: dict[str, int] = {name: address for name, _, address, _ in self._symbols}
        self.sections: dict[str, range] = {
            s.name: range(s["sh_addr"], s["sh_addr"] + s["sh_size"])
            for s in elf.iter_sections("SHT_PROGBITS")
        }
        self._segments = [
            (s["p_vaddr"], s["p_filesz"], s["p_offset"]) for s in elf.iter_segments("PT_LOAD")
        ]
        self.text_start: int = self.symbol("_stext")
        self.text_size: int = self.symbol("_etext") - self.text_start

        parts = (part for part in elf.iter_segments() if isinstance(part, NoteSegment))
        notes = (note for part in parts for note in part.iter_notes())
        ids = [
            n["n_desc"] for n in notes if (n["n_name"], n["n_type"]) == ("GNU", "NT_GNU_BUILD_ID")
        ]
        if not ids:
            raise IsvError(f"{self.path} has no build id")
        self.build_id: str = ids[0]

    def _add_modules(self, modules: Iterable[Module]) -> None:
        exported: dict[str, int] = {}

        def address_of(name: str) -> int | None:
            return exported.get(name) or self._addresses.get(name)

        start = end = max(section.stop for section in self.sections.values())
        for module in sorted(modules, key=lambda each: each.name):
            if module.release != self.release:
                raise IsvError(f"{module.path} is for Linux {module.release}, not {self.release}")
            if (first := self.modules.setdefault(module.name, module)) is module:
                end = module.place(end + -end % PAGE, address_of)
                exported.update(module.exports())
            elif first.build_id != module.build_id:
                raise IsvError(f"{first.path} and {module.path} are both the module {module.name}")
            if end - start > MODULE_SPACE:
                raise IsvError(f"the modules take more than the limit of {MODULE_SPACE:,} bytes")
        self._placed = list(self.modules.values())

    @contextmanager
    def on_disk(self) -> Iterator[Path]:
        """A file for other tools to read, even if this kernel came through a pipe."""
        if self.path.is_file():
            yield self.path.resolve()  # another process has another /dev/stdin
            return
        with tempfile.NamedTemporaryFile(prefix="perspective-") as copy:
            Path(copy.name).write_bytes(self._bytes)
            yield Path(copy.name)

    def symbol(self, name: str) -> int:
        if name not in self._addresses:
            raise IsvError(f"{self.path} is not a suitable Linux kernel: it has no symbol {name}")
        return self._addresses[name]

    def has_symbol(self, name: str) -> bool:
        return name in self._addresses

    def symbol_after(self, address: int) -> int:
        return min((a for _, _, a, _ in self._symbols if a > address), default=address)

    def read(self, address: int, size: int) -> bytes:
        for start, length, offset in self._segments:
            if start <= address and address + size <= start + length:
                position = offset + address - start
                return self._bytes[position : position + size]
        if index := bisect.bisect_right(self._placed, address, key=lambda m: m.text.start):
            return self._placed[index - 1].read(address, size)
        raise IsvError(f"{self.path} has no bytes at {address:#x}")

    def table(
        self, start: str, stop: str, layout: str, section: str = ""
    ) -> Iterator[tuple[int, tuple[int, ...]]]:
        """The address and fields of each record between two symbols, and in that section of each
        module."""
        extents = [range(self.symbol(start), self.symbol(stop))]
        extents += filter(None, (m.sections.get(section) for m in self._placed if section))
        record = struct.Struct(layout)
        for extent in extents:
            if len(extent) % record.size:
                raise IsvError(
                    f"{self.path}: the records at {start} have a layout that is not known "
                    f"for Linux {self.release}"
                )
            for index, fields in enumerate(
                record.iter_unpack(self.read(extent.start, len(extent)))
            ):
                yield extent.start + index * record.size, fields

    @cached_property
    def release(self) -> str:
        found = re.match(rb"Linux version (\S+)", self.read(self.symbol("linux_banner"), 80))
        return found[1].decode(errors="replace") if found else "unknown"

    @property
    def version(self) -> tuple[int, ...]:
        """The first two numbers of its release."""
        return tuple(map(int, re.findall(r"\d+", self.release)[:2]))

    @cached_property
    def own_functions(self) -> list[Function]:
        """Without those of modules."""
        return functions_in(range(self.text_start, self.text_start + self.text_size), self._symbols)

    @cached_property
    def functions(self) -> list[Function]:
        """The resident code by address, in pieces that do not overlap."""
        return [*self.own_functions, *(f for module in self._placed for f in module.functions)]

    @cached_property
    def _starts(self) -> list[int]:
        return [function.address for function in self.functions]

    def place_of(self, function: Function) -> Place:
        start = self.modules[function.module].text.start if function.module else self.text_start
        return function.module, function.address - start

    def function_at(self, address: int) -> Function | None:
        index = bisect.bisect_right(self._starts, address) - 1
        if index >= 0 and address < self.functions[index].address + self.functions[index].size:
            return self.functions[index]
        return None

    @cached_property
    def variables(self) -> list[tuple[int, int, str]]:
        """The address, size and name of each. Per-CPU ones have their offset for an address."""
        found = ((a, size, n) for n, info, a, size in self._symbols if info & 0xF == STT_OBJECT)
        return sorted(variable for variable in found if variable[1])

    def variable_at(self, address: int) -> str | None:
        index = bisect.bisect_right(self.variables, address, key=lambda v: v[0]) - 1
        start, size, name = self.variables[index] if index >= 0 else (0, 0, "")
        return name if address < start + size else None

    def functions_like(self, name: str, modules: Collection[str] = ()) -> set[Function]:
        """For a name from another build, where the compiler made other copies of a function: those
        of that name, else those that differ only in their numbers, else all of its family.
        They are the kernel's own, or in those modules."""
        for key in _spellings(name):
            named = self._by_name.get(key, ())
            if found := {f for f in named if not f.module or f.module in modules}:
                return found
        return set()

    def modules_shown_by(self, names: Iterable[str], least: int = 1) -> set[str]:
        """Those that have at least so many of these names, and share them with no other code."""
        families = map(self.functions_of_family, {name.partition(".")[0] for name in names})
        homes = ({function.module for function in family} for family in families)
        counts = Counter(module for each in homes if len(each) == 1 for module in each if module)
        return {module for module, count in counts.items() if count >= least}

    def functions_of_family(self, name: str) -> set[Function]:
        """For a name in the source: that function, and all its parts and copies."""
        return set(self._by_name.get(f"{name}.*", ()))

    def _every_symbol(self) -> Iterator[Symbol]:
        return chain(self._symbols, *(module.symbols for module in self._placed))

    @cached_property
    def _by_name(self) -> dict[str, set[Function]]:
        index = defaultdict(set)
        for name, _, address, _ in self._every_symbol():
            if name and (function := self.function_at(address)):
                for key in _spellings(name):
                    index[key].add(function)
        return index

    @cached_property
    def entry_functions(self) -> list[Function]:
        """Where system calls, faults and interrupts come in."""
        extent = range(self.symbol("__entry_text_start"), self.symbol("__entry_text_end"))
        return [function for function in self.own_functions if function.address in extent]

    @property
    def thunks(self) -> range:
        """The code that hardened indirect branches and returns go through."""
        if not self.has_symbol("__indirect_thunk_start"):
            return range(self.text_start, self.text_start)
        return range(self.symbol("__indirect_thunk_start"), self.symbol("__indirect_thunk_end"))

    def functions_named(self, name: str) -> set[Function]:
        """With NAME.cold, NAME.isra.0 and the like. An alias finds the function that it names."""
        symbols, parts = self._every_symbol(), f"{name}."
        addresses = (a for n, _, a, _ in symbols if n == name or n.startswith(parts))
        return {
            function for address in addresses if name and (function := self.function_at(address))
        }
