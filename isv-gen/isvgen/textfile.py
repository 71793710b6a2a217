"""Reading text as people save it, and writing it so that a failure loses nothing."""

import codecs
import gzip
import io
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from isvgen.errors import IsvError

GZIP_MAGIC = b"\x1f\x8b"
WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
CHUNK_CHARACTERS = 4 << 20  # so also the longest line


@contextmanager
def _unpacked(path: Path) -> Iterator[io.BufferedReader | gzip.GzipFile]:
    try:
        with path.open("rb") as file:
            yield gzip.GzipFile(fileobj=file) if file.peek(2).startswith(GZIP_MAGIC) else file
    except (OSError, EOFError, zlib.error) as error:
        raise IsvError(f"cannot read {path}: {getattr(error, 'strerror', '') or error}") from error


def read_text(path: Path, max_bytes: int) -> str:
    """UTF-8, or UTF-16 with a byte order mark; with any line ends; gzipped or not."""
    with _unpacked(path) as file:
        data = file.read(max_bytes + 1)
    if len(data) > max_bytes:
        raise IsvError(f"{path} is larger than the limit of {max_bytes:,} bytes")
    wide = data.startswith(WIDE_MARKS)
    try:
        text = data.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError as error:
        raise IsvError(f"{path} is not UTF-8 text (at byte {error.start})") from error
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_log(path: Path, max_bytes: int) -> Iterator[str]:
    """The same files, some whole lines at a time. Bytes that are no text do no harm."""
    with _unpacked(path) as file:
        encoding = "utf-16" if file.peek(2).startswith(WIDE_MARKS) else "utf-8-sig"
        text, total = io.TextIOWrapper(file, encoding, errors="replace"), 0
        while chunk := text.read(CHUNK_CHARACTERS):
            rest = text.readline(CHUNK_CHARACTERS)
            if len(rest) == CHUNK_CHARACTERS:
                raise IsvError(f"{path} has a line of over {CHUNK_CHARACTERS:,} characters")
            if (total := total + len(chunk) + len(rest)) > max_bytes:
                raise IsvError(f"{path} is larger than the limit of {max_bytes:,} bytes")
            yield chunk + rest


def write_whole(path: Path, content: str | bytes) -> None:
    """Readers see the old file or the new one, never a part of either."""
    draft = path.parent / f".{path.name}.{threading.get_native_id()}.draft"
    try:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)
        draft.replace(path)
    except OSError as error:
        if draft.is_file():
            draft.unlink()
        raise IsvError(f"cannot write {path}: {error.strerror}") from error
