"""The programs in syzkaller's corpus.db: a log of records, each deflated by itself."""

import io
import struct
import zlib

MAGIC = struct.pack("<I", 0xBADDB)
RECORD_MAGIC = 0xFEE1BAD
LAST_VERSION = 2
DELETED = 2**64 - 1  # in place of a record's sequence number


def _take(file: io.BytesIO, size: int) -> bytes:
    if len(data := file.read(size)) < size:
        raise ValueError("it ends in the middle of a record")
    return data


def _number(file: io.BytesIO, size: int) -> int:
    return int.from_bytes(_take(file, size), "little")


def _inflated(packed: bytes, room: int) -> bytes:
    inflater = zlib.decompressobj(-zlib.MAX_WBITS)
    try:
        data = inflater.decompress(packed, room + 1)
    except zlib.error as error:
        raise ValueError(f"a record is damaged ({error})") from error
    if packed and not inflater.eof and len(data) <= room:
        raise ValueError("a record is cut short")
    return data


def records(data: bytes, most_bytes: int) -> dict[str, bytes]:
    """By their keys. Raises ValueError, with the cause."""
    file, found, room = io.BytesIO(data[len(MAGIC) :]), dict[str, bytes](), most_bytes
    if not 1 <= (version := _number(file, 4)) <= LAST_VERSION:
        raise ValueError(f"it is of version {version}, and we read 1 to {LAST_VERSION}")
    _take(file, 8 if version > 1 else 0)  # the version of its programs
    while file.tell() + len(MAGIC) < len(data):
        if _number(file, 4) != RECORD_MAGIC:
            raise ValueError(f"no record starts at byte {file.tell()}")
        key = _take(file, _number(file, 4)).decode(errors="replace")
        if _number(file, 8) == DELETED:
            found.pop(key, None)
            continue
        found[key] = _inflated(_take(file, _number(file, 4)), room)
        if (room := room - len(found[key])) < 0:
            raise ValueError(f"its programs are larger than the limit of {most_bytes:,} bytes")
    return dict(sorted(found.items()))
