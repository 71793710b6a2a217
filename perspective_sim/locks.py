"""Locks on files that many may share or one may own. Each ends with its process."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def locked(path: Path, *, shared: bool = False, wait: bool = False) -> Iterator[None]:
    """Raises BlockingIOError if another has it, unless told to `wait`."""
    # NFS locks a file only for what it is open for.
    access, kind = (os.O_RDONLY, fcntl.LOCK_SH) if shared else (os.O_RDWR, fcntl.LOCK_EX)
    descriptor = os.open(path, access | os.O_CREAT, 0o666)
    try:
        fcntl.flock(descriptor, kind if wait else kind | fcntl.LOCK_NB)
        if not os.fstat(descriptor).st_nlink:
            raise BlockingIOError(f"the last holder of {path} has just removed it")
        yield
    finally:
        os.close(descriptor)
