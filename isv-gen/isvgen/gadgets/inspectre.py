"""InSpectre Gadget's tables of transmissions and of tainted function pointers."""

import csv
import re
from collections.abc import Callable, Iterator
from itertools import chain

from isvgen.gadgets.gadget import Gadget
from isvgen.gadgets.line_format import LineFormat

SEPARATORS = ";,\t|"  # it writes the first, and a spreadsheet may save the table with another
MAY_BE_HEADER = re.compile(r"\bpc(?:\b|_symbol)", re.IGNORECASE)
ADDRESS = re.compile(r"0x[\da-f]{1,16}", re.IGNORECASE)
MAX_FIELD = 16 << 20  # symbolic expressions grow long


class Table(LineFormat):
    """`following` has the file's next lines, since a quoted field may go on in them."""

    def __init__(self, found: Callable[[Gadget], None], following: Iterator[str]) -> None:
        super().__init__(found)
        self._following = following
        self._columns: list[str] = []
        self._separator = SEPARATORS[0]
        csv.field_size_limit(max(csv.field_size_limit(), MAX_FIELD))

    def _take_header(self, line: str) -> bool:
        for separator in SEPARATORS if MAY_BE_HEADER.search(line) else ():
            names = [name.strip(' "').lower().replace(" ", "_") for name in line.split(separator)]
            if "pc_symbol" in names or {"name", "pc"} <= set(names):
                self._columns, self._separator, self.was_seen = names, separator, True
                return True
        return False

    def take(self, line: str) -> bool:
        if self._take_header(line):
            return True
        if not (self._columns and self._separator in line):
            return False
        lines = chain([line], self._following)
        values = next(csv.reader(lines, delimiter=self._separator, strict=True))
        row = dict(zip(self._columns, map(str.strip, values), strict=False))
        if any(row.values()):
            self._take_row(row)
        return True

    def _take_row(self, row: dict[str, str]) -> None:
        """A gadget starts in one function and may transmit in another. Both count, since the table
        does not say which one loads the secret. Older tables have only the `name` of the start."""
        what = row.get("transmitter", "").removeprefix("TransmitterType.") or "gadget"
        label = f"{what} at {row.get('pc', '?')}"
        start, end = row.get("address_symbol", ""), row.get("pc_symbol", "")
        if not (start or end):
            start = row.get("name", "")
        places = [row.get(column, "") for column in ("address", "pc", "secret_load_pc")]
        addresses = tuple(int(place, 16) for place in places if ADDRESS.fullmatch(place))
        if start:
            self.found(Gadget.named(f"{label}, in {start}", [start], addresses))
        if not start or (end != start and "pc_symbol" in self._columns):
            self.found(Gadget.named(f"{label}, in {end or '?'}", [end]))
