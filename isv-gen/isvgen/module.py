"""A kernel module, laid out and linked as the kernel would, at an address of our choice."""

import bisect
import re
import struct
from collections.abc import Callable
from dataclasses import dataclass
from mmap import ACCESS_READ, mmap
from pathlib import Path

from isvgen.errors import IsvError
from isvgen.module_files import uncompressed
from isvgen.symbols import Symbol, functions_in, read_symbols, string_at

# ELF64, little-endian, relocatable, x86-64.
START = re.compile(rb"\x7fELF\x02\x01.{10}\x01\0\x3e\0", re.DOTALL)
SECTION_TABLE = struct.Struct("<40xQ12xHH")  # where it is, its length, and the section of names
SECTION = struct.Struct("<IIQ8xQQIIQ8x")
RELOCATION = struct.Struct("<QIIq")
SHT_SYMTAB, SHT_RELA, SHT_NOBITS = 2, 4, 8
SHF_ALLOC, SHF_EXECINSTR = 2, 4
UNDEFINED = 0
# By type: the field's bytes, and whether it counts from its own address.
RELOCATIONS = {1: (8, False), 2: (4, True), 4: (4, True), 10: (4, False), 11: (4, False)}
RELOCATIONS[24] = (8, True)
BUILD_ID = re.compile(rb"\x04\0{3}([\x01-\x14])\0{3}\x03\0{3}GNU\0(.+)", re.DOTALL)
UNREAD = (".orc_", "__versions", ".return_sites")  # large, and say nothing of calls
EXPORTED = "__ksymtab_"


@dataclass(slots=True)
class Section:
    name: str
    is_code: bool
    size: int
    alignment: int
    content: bytes = b""
    relocations: bytes = b""  # those not applied yet
    address: int = 0


class Module:
    """Raises IsvError for a file that is no module for x86-64."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            with (
                uncompressed(path) as plain,
                plain.open("rb") as file,
                mmap(file.fileno(), 0, access=ACCESS_READ) as content,
            ):
                self._parse(content)
        except OSError as error:
            raise IsvError(f"cannot read {path}: {error.strerror}") from error
        except IsvError:
            raise
        except (struct.error, IndexError, ValueError) as error:
            raise IsvError(f"{path} is not a kernel module: it is no whole ELF file") from error

    def _parse(self, content: mmap) -> None:
        if not START.match(content[:20]):
            raise IsvError(f"{self.path} is not a kernel module for x86-64")
        start, count, of_names = SECTION_TABLE.unpack(content[: SECTION_TABLE.size])
        headers = [SECTION.unpack_from(content, start + n * SECTION.size) for n in range(count)]

        def data(number: int) -> bytes:
            offset, size = headers[number][3:5]
            if offset + size > len(content):
                raise IndexError
            return content[offset : offset + size]

        names = data(of_names)
        self._sections: dict[int, Section] = {}
        self._raw_symbols: list[tuple[int, Symbol]] = []
        self.has_debug_info = False
        for number, (name_at, kind, flags, _, size, link, _, alignment) in enumerate(headers):
            name = string_at(names, name_at)
            self.has_debug_info |= name == ".debug_info"
            if kind == SHT_SYMTAB:
                self._raw_symbols = list(read_symbols(data(number), data(link)))
            elif flags & SHF_ALLOC and not name.startswith(UNREAD):
                is_code = bool(flags & SHF_EXECINSTR)
                if is_code and kind == SHT_NOBITS:
                    raise IsvError(f"{self.path} has debug information only, and no code")
                held = b"" if kind == SHT_NOBITS else data(number)
                self._sections[number] = Section(name, is_code, size, alignment or 1, held)
        for number, (_, kind, _, _, _, _, target, _) in enumerate(headers):
            if kind == SHT_RELA and target in self._sections:
                self._sections[target].relocations = data(number)
        self._identify()

    def _identify(self) -> None:
        contents = {section.name: section.content for section in self._sections.values()}
        fields = contents.get(".modinfo", b"").decode(errors="replace").split("\0")
        self.info: dict[str, str] = dict(field.partition("=")[::2] for field in fields)
        self.name, self._magic = self.info.get("name", ""), self.info.get("vermagic", "").split()
        if not (re.fullmatch(r"\w{1,64}", self.name, re.ASCII) and self._magic):
            raise IsvError(f"{self.path} is not a kernel module: its .modinfo names none")
        if not (note := BUILD_ID.match(contents.get(".note.gnu.build-id", b""))):
            raise IsvError(f"{self.path} has no build id")
        if not self._raw_symbols:
            raise IsvError(f"{self.path} has no symbol table")
        self.build_id: str = note[2][: ord(note[1])].hex()
        self.release = self._magic[0]

    def place(self, base: int, address_of: Callable[[str], int | None]) -> int:
        """Gives its end. `address_of` is asked for others' symbols later, when code is read.

        The text that stays after loading has the kernel's layout, so distances from `base` are
        the kernel's too. The rest only has to lie somewhere.
        """
        freed = (".init",) if "mod_unload" in self._magic else (".init", ".exit")
        sections = self._sections.values()
        self.text_sections = [s for s in sections if s.is_code and not s.name.startswith(freed)]
        others = [s for s in sections if not s.is_code or s.name.startswith(freed)]
        self._in_order = self.text_sections + others
        self.text, end = range(base, base), base
        for number, section in enumerate(self._in_order):
            section.address = end + -(end - base) % section.alignment
            end = section.address + section.size
            if number < len(self.text_sections):
                self.text = range(base, end)

        starts = {number: section.address for number, section in self._sections.items()}
        self.symbols: list[Symbol] = []
        self._targets: list[int | str] = []  # by the symbol's number: a name, if it is not ours
        for number, (name, info, value, size) in self._raw_symbols:
            address = starts.get(number, 0) + value
            self._targets.append(name if number == UNDEFINED else address)
            if name and number in starts:
                self.symbols.append((name, info, address, size))
        self._raw_symbols, self._address_of = [], address_of
        self.functions = functions_in(self.text, self.symbols, self.name)
        return end

    def exports(self) -> dict[str, int]:
        names = {n.removeprefix(EXPORTED) for n, *_ in self.symbols if n.startswith(EXPORTED)}
        return {name: address for name, _, address, _ in self.symbols if name in names}

    @property
    def sections(self) -> dict[str, range]:
        return {s.name: range(s.address, s.address + len(s.content)) for s in self._in_order}

    def _link(self, section: Section) -> None:
        """A call of a symbol that nobody has stays a call of the next instruction."""
        content = bytearray(section.content)
        try:
            for offset, kind, symbol, addend in RELOCATION.iter_unpack(section.relocations):
                target = self._targets[symbol]
                address = self._address_of(target) if isinstance(target, str) else target
                if address is not None and kind in RELOCATIONS:
                    size, is_relative = RELOCATIONS[kind]
                    value = address + addend - (section.address + offset if is_relative else 0)
                    content[offset + size - 1] = 0  # or IndexError, where a slice would grow it
                    content[offset : offset + size] = (value % 256**size).to_bytes(size, "little")
        except (struct.error, IndexError) as error:
            raise IsvError(f"{self.path} has damaged relocations for {section.name}") from error
        section.content, section.relocations = bytes(content), b""

    def read(self, address: int, size: int) -> bytes:
        """No further than the end of that address's section."""
        index = bisect.bisect_right(self._in_order, address, key=lambda s: s.address) - 1
        section = self._in_order[index]
        if section.relocations:
            self._link(section)
        return section.content[address - section.address : address - section.address + size]
