"""Reading text as people save it, and writing it so that a failure loses nothing."""

import codecs
import gzip
import zlib
from pathlib import Path

from isvgen.errors import IsvError

GZIP_MAGIC = b"\x1f\x8b"


def read_text(path: Path, max_bytes: int) -> str:
    """UTF-8, or UTF-16 with a byte order mark; with any line ends; gzipped or not."""
    try:
        with path.open("rb") as file:
            packed = file.peek(2).startswith(GZIP_MAGIC)
            data = (gzip.GzipFile(fileobj=file) if packed else file).read(max_bytes + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise IsvError(f"cannot read {path}: {getattr(error, 'strerror', '') or error}") from error
    if len(data) > max_bytes:
        raise IsvError(f"{path} is larger than the limit of {max_bytes:,} bytes")
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = data.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError as error:
        raise IsvError(f"{path} is not UTF-8 text (at byte {error.start})") from error
    return text.replace("\r\n", "\n").replace("\r", "\n")


def write_whole(path: Path, content: str | bytes) -> None:
    """Readers see the old file or the new one, never a part of either."""
    draft = path.parent / f".{path.name}.draft"
    try:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)
        draft.replace(path)
    except OSError as error:
        if draft.is_file():
            draft.unlink()
        raise IsvError(f"cannot write {path}: {error.strerror}") from error
