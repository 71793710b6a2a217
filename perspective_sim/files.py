"""Reading the user's settings, and writing our own files."""

import io
import threading
from pathlib import Path

import webencodings
from boltons.fileutils import atomic_save
from xopen import xopen

from perspective_sim.errors import InputError, PerspectiveError


def read_text(path: Path, max_bytes: int) -> str:
    """UTF-8 or marked UTF-16, compressed or not. Every line end becomes a newline."""
    try:
        with xopen(path, "rb", threads=0) as file:
            data = file.read(max_bytes + 1)
    except Exception as error:  # each decompressor has a class of its own
        raise InputError(
            f"cannot read {path}: {getattr(error, 'strerror', '') or error}"
        ) from error
    if len(data) > max_bytes:
        raise InputError(f"{path} is larger than the limit of {max_bytes:,} bytes")
    try:
        text, _ = webencodings.decode(data, webencodings.UTF8, "strict")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text (at byte {error.start})") from error
    return io.StringIO(text, newline=None).read()


def write_whole(path: Path, content: str | bytes) -> None:
    """Readers see the old file or the new one, never a part of either."""
    draft = f".{threading.get_native_id()}.draft"
    try:
        with atomic_save(path.resolve(), part_file=draft, overwrite_part=True) as file:
            file.write(content.encode() if isinstance(content, str) else content)
    except OSError as error:
        raise PerspectiveError(f"cannot write {path}: {error.strerror}") from error
