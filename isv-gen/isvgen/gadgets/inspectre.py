"""InSpectre Gadget's tables of transmissions and of tainted function pointers."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import dropwhile

from isvgen.gadgets.gadget import Gadget

# It writes semicolons. A spreadsheet may save the table with another separator.
HEADER = re.compile(r'([;,\t])"? *pc[_ ]symbol\b|^"?pc[_ ]symbol"? *([;,\t]|$)', re.IGNORECASE)
MAX_FIELD = 16 << 20  # symbolic expressions grow long


def from_table(lines: Iterable[str]) -> Iterator[Gadget]:
    """A gadget starts in one function and may transmit in another. Both count, since the table
    does not say which one loads the secret."""
    rows = dropwhile(lambda line: not HEADER.search(line), lines)
    if not (header := HEADER.search(first := next(rows, ""))):
        return
    csv.field_size_limit(max(csv.field_size_limit(), MAX_FIELD))
    separator = header[1] or header[2] or ";"
    columns = [
        name.strip().lower().replace(" ", "_")
        for name in next(csv.reader([first], delimiter=separator))
    ]
    for values in csv.reader(rows, delimiter=separator):
        row = dict(zip(columns, map(str.strip, values), strict=False))
        if any(row.values()) and row.get("pc_symbol", "").lower() != "pc_symbol":
            what = row.get("transmitter", "").removeprefix("TransmitterType.") or "gadget"
            for symbol in {row.get("pc_symbol", ""), *filter(None, [row.get("address_symbol")])}:
                yield Gadget.named(f"{what} at {row.get('pc', '?')}, in {symbol or '?'}", [symbol])
