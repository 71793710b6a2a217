"""What an x86-64 ELF program or library says about itself."""

import io
import re
import struct
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from elftools.common.exceptions import ELFError
from elftools.construct import ConstructError
from elftools.elf.constants import P_FLAGS, SH_FLAGS
from elftools.elf.elffile import ELFFile
from elftools.elf.enums import ENUM_RELOC_TYPE_x64

from isvgen.errors import IsvError
from isvgen.program import bounds

MAX_BYTES = 1 << 30
ELF_MAGIC = b"\x7fELF"
LOADABLE = re.compile(rb"\x7fELF\x02.{11}[\x02\x03]\0\x3e\0", re.DOTALL)
RELOCATION = ENUM_RELOC_TYPE_x64
RELATIVE, IRELATIVE = RELOCATION["R_X86_64_RELATIVE"], RELOCATION["R_X86_64_IRELATIVE"]
COPY, ABSOLUTE = RELOCATION["R_X86_64_COPY"], RELOCATION["R_X86_64_64"]
TABLE_ENTRIES = (RELOCATION["R_X86_64_GLOB_DAT"], RELOCATION["R_X86_64_JUMP_SLOT"])
# How pyelftools fails on a damaged file.
DAMAGE = (
    ELFError,
    ConstructError,
    struct.error,
    AssertionError,
    ArithmeticError,
    AttributeError,
    LookupError,
    StopIteration,
    TypeError,
    ValueError,
    MemoryError,
)


@dataclass(frozen=True)
class Segment:
    start: int
    data: bytes
    executable: bool


def is_elf(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(ELF_MAGIC)) == ELF_MAGIC


def is_loadable(path: Path) -> bool:
    """Whether it starts as an x86-64 program or shared library does."""
    with path.open("rb") as file:
        return bool(LOADABLE.match(file.read(20)))


class Binary:
    """Raises IsvError for any other file. `name` is its path in the container."""

    def __init__(self, name: str, source: Path) -> None:
        self.name, self.source = name, source
        self.interpreter: str | None = None
        self.needed: list[str] = []
        self.optional: list[str] = []  # libraries that take over its symbols, if they are there
        self.auditors: list[str] = []  # libraries that watch the dynamic linker
        self.search_paths: dict[str, list[str]] = {"DT_RPATH": [], "DT_RUNPATH": []}
        self.exports: dict[str, list[int]] = defaultdict(list)  # every version of each name
        self.functions: dict[int, int] = {}  # the end by the start, where the file tells
        self.names: dict[int, str] = {}
        self.objects: dict[int, int] = {}  # likewise, of data
        self.pointers: dict[int, int | str] = {}  # an address or a symbol, by where it is kept
        self.import_slots: set[int] = set()
        self.run_by_loader: list[int] = []  # constructors and the like
        self.read_by_loader: list[range] = []  # tables of them
        self.copied: list[str] = []  # libraries' data that the loader copies in
        try:
            if source.stat().st_size > MAX_BYTES:
                raise IsvError(f"{name} is larger than the limit of {MAX_BYTES:,} bytes")
            self._parse(source.read_bytes())
        except IsvError:
            raise
        except OSError as error:
            raise IsvError(f"cannot read {name}: {error.strerror}") from error
        except DAMAGE as error:
            raise IsvError(f"{name} is a damaged or incomplete ELF file ({error!r})") from error

    def read(self, address: int, size: int) -> bytes:
        """Fewer bytes, where the file has no more."""
        for segment in self.segments:
            if 0 <= (offset := address - segment.start) < len(segment.data):
                return segment.data[offset : offset + size]
        return b""

    def is_code(self, address: int) -> bool:
        return any(address in area for area in self.code)

    def _parse(self, content: bytes) -> None:
        if not content.startswith(ELF_MAGIC):
            what = "a script" if content.startswith(b"#!") else "not one" if content else "empty"
            raise IsvError(f"{self.name} must be an x86-64 ELF program, and is {what}")
        elf = ELFFile(io.BytesIO(content))
        if elf["e_machine"] != "EM_X86_64" or elf.elfclass != 64:
            found = f"{elf.elfclass}-bit {elf.get_machine_arch()}"
            raise IsvError(f"{self.name} must be an x86-64 ELF program, and is for {found}")
        if elf["e_type"] not in ("ET_EXEC", "ET_DYN"):
            raise IsvError(f"{self.name} is no program or shared library, but {elf['e_type']}")
        self.fixed_address: bool = elf["e_type"] == "ET_EXEC"
        self.entry: int = elf["e_entry"]
        self._parse_layout(elf, content)
        for table in elf.iter_sections("SHT_SYMTAB"):
            self._note_symbols(list(table.iter_symbols()))  # type: ignore[attr-defined]
        for dynamic in elf.iter_segments("PT_DYNAMIC"):
            self._parse_dynamic(dynamic)
        if self.fixed_address:
            self._guess_pointers()

    def _parse_layout(self, elf: ELFFile, content: bytes) -> None:
        self.segments = []
        for part in elf.iter_segments():
            start, offset, size = part["p_vaddr"], part["p_offset"], part["p_filesz"]
            if part["p_type"] == "PT_LOAD":
                if offset + size > len(content):
                    raise ValueError("a segment lies past its end")
                executable = bool(part["p_flags"] & P_FLAGS.PF_X)
                self.segments.append(Segment(start, content[offset : offset + size], executable))
            elif part["p_type"] == "PT_INTERP":
                self.interpreter = content[offset : offset + size].rstrip(b"\0").decode()
            elif part["p_type"] == "PT_TLS":
                self.read_by_loader.append(range(start, start + size))

        self.code: list[range] = []
        self.is_go = False
        for section in elf.iter_sections():
            start = section["sh_addr"]
            data = self.read(start, section["sh_size"]) if start else b""
            if section["sh_flags"] & SH_FLAGS.SHF_EXECINSTR:
                self.code.append(range(start, start + len(data)))
            elif section.name == ".eh_frame":
                self.functions |= bounds.from_unwind_table(data, start)
            elif section.name.endswith(".gopclntab"):
                text = elf.get_section_by_name(".text")
                functions, names = bounds.from_go_table(data, text["sh_addr"] if text else 0)
                self.functions |= functions
                self.names |= names
                self.is_go = True
        whole = [range(s.start, s.start + len(s.data)) for s in self.segments if s.executable]
        self.code = sorted(self.code or whole, key=lambda area: area.start)

    def _note_symbols(self, symbols: list[Any]) -> None:
        for symbol in symbols:
            start, size, kind = symbol["st_value"], symbol["st_size"], symbol["st_info"]["type"]
            if size and symbol["st_shndx"] != "SHN_UNDEF" and kind != "STT_TLS":
                known = self.functions if self.is_code(start) else self.objects
                known.setdefault(start, start + size)
                self.names.setdefault(start, symbol.name)

    def _parse_dynamic(self, dynamic: Any) -> None:
        values = {tag["d_tag"]: tag["d_val"] for tag in dynamic.iter_tags()}

        def libraries(*kinds: str) -> list[str]:
            tags = (tag for kind in kinds for tag in dynamic.iter_tags(kind))
            return [dynamic._get_stringtable().get_string(tag["d_val"]) for tag in tags]

        self.needed = libraries("DT_NEEDED")
        self.optional = libraries("DT_FILTER", "DT_AUXILIARY")
        self.auditors = re.findall("[^:]+", ":".join(libraries("DT_AUDIT", "DT_DEPAUDIT")))
        for kind, folders in self.search_paths.items():
            for tag in dynamic.iter_tags(kind):
                folders += getattr(tag, kind.removeprefix("DT_").lower()).split(":")
        self.run_by_loader += [values[tag] for tag in ("DT_INIT", "DT_FINI") if tag in values]
        for tag in ("DT_PREINIT_ARRAY", "DT_INIT_ARRAY", "DT_FINI_ARRAY"):
            if tag in values:
                self.read_by_loader.append(range(values[tag], values[tag] + values[f"{tag}SZ"]))

        tables = dynamic.get_relocation_tables()
        packed = tables.pop("RELR", None)
        for relocation in packed.iter_relocations() if packed else ():
            slot = relocation["r_offset"]
            self.pointers[slot] = int.from_bytes(self.read(slot, 8), "little")
        symbols = list(dynamic.iter_symbols()) if "DT_SYMTAB" in values else []
        self._note_symbols(symbols)
        for symbol in symbols:
            if symbol["st_shndx"] != "SHN_UNDEF" and symbol["st_info"]["type"] != "STT_TLS":
                self.exports[symbol.name].append(symbol["st_value"])
        for table in tables.values():
            for relocation in table.iter_relocations():
                self._relocate(relocation, dynamic)

    def _relocate(self, relocation: Any, dynamic: Any) -> None:
        slot, kind = relocation["r_offset"], relocation["r_info_type"]
        if kind in (RELATIVE, IRELATIVE):
            self.pointers[slot] = relocation["r_addend"]
            self.run_by_loader += [relocation["r_addend"]] if kind == IRELATIVE else []
        elif kind == COPY:
            self.copied.append(dynamic.get_symbol(relocation["r_info_sym"]).name)
        elif kind == ABSOLUTE or kind in TABLE_ENTRIES:
            self.pointers[slot] = dynamic.get_symbol(relocation["r_info_sym"]).name
            self.import_slots |= {slot} if kind in TABLE_ENTRIES else set()

    def _guess_pointers(self) -> None:
        """At a fixed address they need no relocation, so any word that points at code counts."""
        lowest = min((area.start for area in self.code), default=0)
        highest = max((area.stop for area in self.code), default=0)
        for segment in self.segments:
            skipped = -segment.start % 8
            words = segment.data[skipped:]
            for index, word in enumerate(memoryview(words[: len(words) // 8 * 8]).cast("Q")):
                if lowest <= word < highest:
                    slot = segment.start + skipped + 8 * index
                    if not self.is_code(slot):
                        self.pointers.setdefault(slot, word)
