"""Reading text as people save it, and writing it so that a failure loses nothing."""

import codecs
import errno
import gzip
import io
import os
import shutil
import stat
import tempfile
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from isvgen.errors import IsvError

GZIP_MAGIC = b"\x1f\x8b"
WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
CHUNK_CHARACTERS = 4 << 20  # so also the longest line
# As in a folder that is closed to us, in /sys or /proc, or for a file that is mounted by itself.
CANNOT_REPLACE = (
    errno.EACCES,
    errno.EPERM,
    errno.EROFS,
    errno.EBUSY,
    errno.ENOENT,
    errno.ENOTSUP,
    errno.EINVAL,
)


@contextmanager
def _unpacked(path: Path) -> Iterator["io.BufferedReader[Any] | gzip.GzipFile"]:
    try:
        # The second buffer waits for a pipe's first bytes, however few come at a time.
        with path.open("rb") as raw, io.BufferedReader(raw) as file:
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
                    raise IsvError(f"{path} is larger than the limit of {max_bytes:,} bytes")
                file.write(data)
        yield copy


def _descriptor(path: Path) -> int | None:
    """Of the open file that a path such as /dev/stdout stands for."""
    while path.is_symlink():
        if path.parent.resolve() == Path("/proc/self/fd").resolve():
            return int(path.name)
        path = path.parent / path.readlink()
    return None


def _replace(path: Path, data: bytes, old: os.stat_result | None) -> bool:
    """False if no new file can take the old one's place, with all its names and its owner."""
    draft = path.parent / f".{path.name[:40]}.{threading.get_native_id()}.draft"
    try:
        draft.unlink(missing_ok=True)
        draft.touch(0o600 if old else 0o666, exist_ok=False)
        draft.write_bytes(data)
        if old:
            if old.st_nlink > 1:
                return False  # though the draft has shown that there is room
            os.chown(draft, old.st_uid, old.st_gid)
            shutil.copystat(path, draft)
            os.utime(draft)
        draft.replace(path)
    except OSError as error:
        if old and error.errno in CANNOT_REPLACE:
            return False
        raise
    finally:
        if draft.exists():
            draft.unlink()
    return True


def _write(path: Path, data: bytes) -> None:
    try:
        old = path.stat()
    except FileNotFoundError:
        old = None
    if (descriptor := _descriptor(path)) is not None:
        with os.fdopen(descriptor, "wb", closefd=False) as file:
            file.write(data)
    elif (old and not stat.S_ISREG(old.st_mode)) or not _replace(path.resolve(), data, old):
        path.write_bytes(data)


def write_whole(path: Path, content: str | bytes) -> None:
    """Readers see the old file or the new one, never a part of either. It keeps its mode and owner,
    and links to it stay links. What cannot be replaced, such as a device or a pipe, is written to.
    """
    try:
        _write(path, content.encode() if isinstance(content, str) else content)
    except OSError as error:
        raise IsvError(f"cannot write {path}: {error.strerror}") from error
