"""Reading files as people save them: compressed or not, from a pipe, and with any line ends."""

import io
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import BinaryIO

import webencodings
from xopen import xopen

from isvgen.errors import IsvError

CHUNK_CHARACTERS = 4 << 20  # so also the longest line
TERMINAL_CODE = re.compile(r"\x1b\[[\d;]*[A-Za-z]|\0")  # as in a captured console


@contextmanager
def unpacked(path: Path) -> Iterator[BinaryIO]:
    with (
        path.open("rb") as raw,
        # Without a name, so that the content decides and not the suffix.
        open(raw.fileno(), "rb", closefd=False) as nameless,
        # The second buffer waits for a pipe's first bytes, however few come at a time.
        xopen(io.BufferedReader(nameless), "rb", threads=0) as file,
    ):
        yield file


def _too_large(path: Path, max_bytes: int) -> IsvError:
    return IsvError(f"{path} is larger than the limit of {max_bytes:,} bytes")


def blocks_of(path: Path, max_bytes: int) -> Iterator[bytes]:
    total = 0
    try:
        with unpacked(path) as file:
            for block in iter(partial(file.read, CHUNK_CHARACTERS), b""):
                if (total := total + len(block)) > max_bytes:
                    raise _too_large(path, max_bytes)
                yield block
    except IsvError:
        raise
    except Exception as error:  # each decompressor has a class of its own
        raise IsvError(f"cannot read {path}: {getattr(error, 'strerror', '') or error}") from error


def _pieces(path: Path, max_bytes: int, errors: str) -> Iterator[str]:
    """UTF-8, or UTF-16 with a byte order mark. Every line end becomes a newline."""
    pieces, _ = webencodings.iter_decode(blocks_of(path, max_bytes), webencodings.UTF8, errors)
    line_ends = io.IncrementalNewlineDecoder(None, translate=True)
    yield from map(line_ends.decode, pieces)
    yield line_ends.decode("", final=True)


def read_text(path: Path, max_bytes: int) -> str:
    try:
        return "".join(_pieces(path, max_bytes, "strict"))
    except UnicodeDecodeError as error:
        raise IsvError(f"{path} is not UTF-8 text (at byte {error.start})") from error


def read_log(path: Path, max_bytes: int) -> Iterator[str]:
    """Some whole lines at a time. Bytes that are no text do no harm."""
    unended = ""
    for piece in _pieces(path, max_bytes, "replace"):
        if len(unended) + len(piece.partition("\n")[0]) > CHUNK_CHARACTERS:
            raise IsvError(f"{path} has a line of over {CHUNK_CHARACTERS:,} characters")
        lines, end, unended = (unended + piece).rpartition("\n")
        if end:
            yield lines + end
    if unended:
        yield unended


@contextmanager
def as_file(path: Path, max_bytes: int) -> Iterator[Path]:
    """For readers that must seek: the path itself, or a temporary copy of what a pipe holds."""
    if not path.is_fifo():
        yield path
        return
    with tempfile.TemporaryDirectory(prefix="perspective-") as folder:
        copy = Path(folder, path.name)
        with path.open("rb") as pipe, copy.open("wb") as file:
            while data := pipe.read(CHUNK_CHARACTERS):
                if file.tell() + len(data) > max_bytes:
                    raise _too_large(path, max_bytes)
                file.write(data)
        yield copy
