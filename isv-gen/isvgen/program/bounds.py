"""Where functions start and end, from the tables that stripping leaves in a binary."""

import struct
from itertools import pairwise

GO_1_2, GO_1_16, GO_1_18, GO_1_20 = 0xFFFFFFFB, 0xFFFFFFFA, 0xFFFFFFF0, 0xFFFFFFF1


def from_unwind_table(table: bytes, address: int) -> dict[int, int]:
    """The end by the start, for each entry of an .eh_frame. Compilers for x86-64 write both as
    4 bytes, the start relative to its own field. pyelftools takes seconds for one library."""
    found, position = {}, 0
    while position + 16 <= len(table):
        length, parent, start, size = struct.unpack_from("<IIiI", table, position)
        if parent and length and size:
            start += address + position + 8
            augmentation = table[(at := position + 4 - parent + 9) : at + 8].partition(b"\0")[0]
            # The entry of a signal's return code starts one byte early.
            found[start + (b"S" in augmentation)] = start + size
        position += 4 + length
    return found


def from_go_table(table: bytes, text_start: int) -> tuple[dict[int, int], dict[int, str]]:
    """The same, and the names, from the .gopclntab of Go 1.2 or later."""
    magic, _, count = struct.unpack_from("<IIQ", table)
    if magic in (GO_1_18, GO_1_20):
        base, names, entries = struct.unpack_from("<QQ24xQ", table, 24)
        base, records, word = base or text_start, entries, "I"
    elif magic == GO_1_16:
        names, entries = struct.unpack_from("<Q24xQ", table, 24)
        base, records, word = 0, entries, "Q"
    elif magic == GO_1_2:
        base, names, entries, records, word = 0, 0, 16, 0, "Q"
    else:
        raise ValueError(f"its table of Go functions has an unknown version, {magic:#x}")
    fields = struct.unpack_from(f"<{2 * count + 1}{word}", table, entries)
    starts, named = [base + start for start in fields[::2]], {}
    for start, record in zip(starts, fields[1::2], strict=False):
        name = names + struct.unpack_from(f"<{word}i", table, records + record)[1]
        named[start] = table[name : table.find(0, name)].decode(errors="replace")
    return dict(pairwise(starts)), named
