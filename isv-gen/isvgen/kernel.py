"""What a vmlinux file says about its code."""

import bisect
import io
import re
import struct
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile
from elftools.elf.segments import NoteSegment

from isvgen.errors import IsvError
from isvgen.textfile import as_file

MAX_BYTES = 4 << 30
ELF64_SYMBOL = struct.Struct("<IBBHQQ")
STT_NOTYPE, STT_OBJECT, STT_FUNC, STB_LOCAL = 0, 1, 2, 0


@dataclass(frozen=True, order=True)
class Function:
    address: int
    size: int
    name: str


def _spellings(name: str) -> tuple[str, str, str]:
    return name, re.sub(r"\.\d+", ".N", name), f"{name.partition('.')[0]}.*"


class KernelImage:
    """An x86-64 vmlinux with its symbol table. Raises IsvError for anything else."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            if path.stat().st_size > MAX_BYTES:
                raise IsvError(f"{path} is larger than the limit of {MAX_BYTES:,} bytes")
            with as_file(path, MAX_BYTES) as file:
                self._bytes = file.read_bytes()
            self._parse(ELFFile(io.BytesIO(self._bytes)))
        except OSError as error:
            raise IsvError(f"cannot read {path}: {error.strerror}") from error
        except (ELFError, struct.error) as error:
            raise IsvError(f"{path} is not a vmlinux: it is no whole ELF file ({error})") from error

    def _parse(self, elf: ELFFile) -> None:
        if elf["e_machine"] != "EM_X86_64" or elf.elfclass != 64:
            raise IsvError(f"{self.path} is not for x86-64")
        table, strings = elf.get_section_by_name(".symtab"), elf.get_section_by_name(".strtab")
        if table is None or strings is None:
            raise IsvError(f"{self.path} has no symbol table; use the vmlinux that is not stripped")

        # pyelftools' own symbol objects take seconds for a kernel.
        names = strings.data()
        self._symbols = [
            (names[name : names.find(0, name)].decode(errors="replace"), info, address, size)
            for name, info, _, _, address, size in ELF64_SYMBOL.iter_unpack(table.data())
        ]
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
        raise IsvError(f"{self.path} has no bytes at {address:#x}")

    def table(self, start: str, stop: str, layout: str) -> Iterator[tuple[int, tuple[int, ...]]]:
        """The address and fields of each record between two symbols."""
        first, record = self.symbol(start), struct.Struct(layout)
        data = self.read(first, self.symbol(stop) - first)
        if len(data) % record.size:
            raise IsvError(
                f"{self.path}: the records at {start} have another layout than Linux 6.1"
            )
        for index, fields in enumerate(record.iter_unpack(data)):
            yield first + index * record.size, fields

    @cached_property
    def release(self) -> str:
        found = re.match(rb"Linux version (\S+)", self.read(self.symbol("linux_banner"), 80))
        return found[1].decode(errors="replace") if found else "unknown"

    @cached_property
    def functions(self) -> list[Function]:
        """The kernel's resident code by address, in pieces that do not overlap."""
        text_end = self.text_start + self.text_size
        candidates = sorted(
            (address, -size, info >> 4 == STB_LOCAL, name)
            for name, info, address, size in self._symbols
            if size and info & 0xF in (STT_FUNC, STT_NOTYPE)
            if self.text_start <= address and address + size <= text_end
        )
        found: list[Function] = []
        for address, negated_size, _, name in candidates:
            # Aliases and inner labels belong to the function that came first.
            if not found or address >= found[-1].address + found[-1].size:
                found.append(Function(address, -negated_size, name))
        return found

    def function_at(self, address: int) -> Function | None:
        index = bisect.bisect_right(self.functions, address, key=lambda f: f.address) - 1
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

    def functions_like(self, name: str) -> set[Function]:
        """For a name from another build, where the compiler made other copies of a function: those
        of that name, else those that differ only in their numbers, else all of its family."""
        for key in _spellings(name):
            if found := self._by_name.get(key):
                return found
        return set()

    def functions_of_family(self, name: str) -> set[Function]:
        """For a name in the source: that function, and all its parts and copies."""
        return set(self._by_name.get(f"{name}.*", ()))

    @cached_property
    def _by_name(self) -> dict[str, set[Function]]:
        index = defaultdict(set)
        for name, _, address, _ in self._symbols:
            if name and (function := self.function_at(address)):
                for key in _spellings(name):
                    index[key].add(function)
        return index

    @cached_property
    def entry_functions(self) -> list[Function]:
        """Where system calls, faults and interrupts come in."""
        extent = range(self.symbol("__entry_text_start"), self.symbol("__entry_text_end"))
        return [function for function in self.functions if function.address in extent]

    def functions_named(self, name: str) -> set[Function]:
        """With NAME.cold, NAME.isra.0 and the like. An alias finds the function that it names."""
        addresses = (a for n, _, a, _ in self._symbols if n == name or n.startswith(f"{name}."))
        return {
            function for address in addresses if name and (function := self.function_at(address))
        }
