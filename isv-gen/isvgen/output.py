"""Writing to a path that the user named, which may be a link, a pipe or a device."""

import os
import threading
from pathlib import Path

from boltons.fileutils import atomic_save


def _descriptor(path: Path) -> int | None:
    """Of the open file that a path such as /dev/stdout stands for."""
    while path.is_symlink():
        if path.parent.resolve() == Path("/proc/self/fd").resolve():
            return int(path.name)
        path = path.parent / path.readlink()
    return None


def _can_be_replaced(path: Path) -> bool:
    """Whether a new file would have all the names and the owner of what is there."""
    if not path.exists():
        return True
    old = path.stat()
    return (
        path.is_file()
        and old.st_size > 0  # a cgroup's files are empty
        and old.st_nlink == 1
        and (old.st_uid, old.st_gid) == (os.geteuid(), os.getegid())
        and old.st_dev == path.parent.stat().st_dev  # and not mounted by itself
        and os.access(path.parent, os.W_OK)
    )


def write_file(path: Path, content: str | bytes) -> None:
    """A plain file is replaced whole, and keeps its mode. Anything else is written to.

    Raises OSError.
    """
    data = content.encode() if isinstance(content, str) else content
    real, draft = Path(os.path.realpath(path)), f".{threading.get_native_id()}.draft"
    try:
        if (descriptor := _descriptor(path)) is not None:
            with os.fdopen(descriptor, "wb", closefd=False) as file:
                file.write(data)
        elif _can_be_replaced(real):
            with atomic_save(real, part_file=draft, overwrite_part=True) as file:
                file.write(data)
        else:
            path.write_bytes(data)
    except OSError as error:
        raise OSError(f"cannot write {path}: {error.strerror}") from error
