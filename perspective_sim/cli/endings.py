"""Leaving nothing behind, however a command ends."""

import signal
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager

# Its input ends when this process does, even by `kill -9`.
REMOVER = 'read -r _; command -p rm -rf -- "$0"'


def _hang_up(*_: object) -> None:
    # The terminal sends one and the shell another, which must not interrupt the tidying.
    signal.signal(signal.SIGHUP, lambda *_: None)
    raise KeyboardInterrupt


def treat_signals_as_ctrl_c() -> None:
    """Those of `kill` and of a closed terminal, unless `nohup` says to go on."""
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
            signal.signal(signal.SIGHUP, _hang_up)


@contextmanager
def own_scratch_folder() -> Iterator[None]:
    """Temporary files, such as unpacked images, go to a folder that another process removes."""
    usual, folder = tempfile.tempdir, tempfile.mkdtemp(prefix="perspective-")
    with subprocess.Popen(
        ["/bin/sh", "-c", REMOVER, folder],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ):
        tempfile.tempdir = folder
        try:
            yield
        finally:
            tempfile.tempdir = usual
