"""Reading the user's settings, and writing our own files."""

import io
import threading
from pathlib import Path

import webencodings
from boltons.fileutils import atomic_save

from perspective_sim.errors import InputError, PerspectiveError


def read_text(path: Path, max_bytes: int) -> str:
    """UTF-8, or UTF-16 with a byte order mark. Every line end becomes a newline."""
    try:
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
        if len(data) > max_bytes:
            raise InputError(f"{path} is larger than the limit of {max_bytes:,} bytes")
        text, _ = webencodings.decode(data, webencodings.UTF8, "strict")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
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
