"""Carrying files that are mostly zeros, such as lastlog, to a guest whose tar knows no holes."""

import errno
import os
import struct
from collections.abc import Iterator
from pathlib import Path

from isvgen.program.binary import is_elf
from perspective_sim.guest.job import PAYLOAD_LIMIT

MIN_SAVING_BYTES = 1 << 20
# As workloads/image/holes.c reads them.
BLOCK_BYTES = 4096
FILE = struct.Struct("<QQ4096s")  # its size, the number of blocks that follow, and its path
BLOCK = struct.Struct(f"<Q{BLOCK_BYTES}s")  # its offset, and its data


def _blocks(source: Path) -> Iterator[bytes]:
    """Those that are not all zeros."""
    with source.open("rb", buffering=0) as file:
        offset = 0
        while True:
            try:
                offset = file.seek(offset, os.SEEK_DATA) // BLOCK_BYTES * BLOCK_BYTES
            except OSError as error:
                if error.errno == errno.ENXIO:  # there is no more data
                    return
                raise
            data = os.pread(file.fileno(), BLOCK_BYTES, offset)
            if data.count(0) < len(data):
                yield BLOCK.pack(offset, data)
            offset += BLOCK_BYTES


def without_holes(path: str, source: Path) -> bytes | None:
    """The file's record, if that saves room and fits. Programs stay whole, to be analysed."""
    size = source.stat().st_size
    if size < MIN_SAVING_BYTES or is_elf(source):
        return None
    blocks = []
    for block in _blocks(source):
        blocks.append(block)
        if len(blocks) * BLOCK.size > min(size - MIN_SAVING_BYTES, PAYLOAD_LIMIT):
            return None
    return FILE.pack(size, len(blocks), os.fsencode(path)) + b"".join(blocks)
