"""Finished trials, in the cache that all sweeps share. One is there whole or not at all."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

from filelock import FileLock, Timeout

from perspective_sim.build.store import cached, digest, entry_of, file_hash
from perspective_sim.engines.engine import Engine, Measurement, Trial
from perspective_sim.engines.supervisor import POLL_SECONDS, Watch
from perspective_sim.errors import RunError

KIND = "trial"
MEASUREMENT = "measurement.json"

_hash_of_built = cache(file_hash)  # what is in the cache never changes


def key_of(engine: Engine, trial: Trial) -> str:
    guest = trial.guest
    files = map(_hash_of_built, (guest.kernel.vmlinux, guest.initramfs, guest.payload))
    hardware = (trial.machine.model_dump_json(), str(trial.policy))
    return digest([engine.fingerprint, *files, guest.command_line(0, 0), *hardware])


def has(key: str) -> bool:
    return entry_of(KIND, [key]).is_dir()


def keep(key: str, trial: Trial, measurement: Measurement) -> None:
    def make(entry: Path) -> None:
        (entry / MEASUREMENT).write_text(measurement.model_dump_json())
        shutil.copy(trial.console.path, entry)

    cached(KIND, [key], make, "")


def restore(key: str, trial: Trial) -> Measurement:
    """Also puts the console where a run would have left it."""
    entry = entry_of(KIND, [key])
    trial.out.mkdir(parents=True, exist_ok=True)
    shutil.copy(entry / trial.console.path.name, trial.out)
    return Measurement.model_validate_json((entry / MEASUREMENT).read_text())


@contextmanager
def claimed(keys: Iterable[str], watch: Watch) -> Iterator[None]:
    """Waits while another sweep runs any of these. A claim ends with its process."""
    with ExitStack() as claims:
        for key in sorted(keys):  # in one order everywhere, so no two wait for each other
            lock = FileLock(entry_of(KIND, [key]).with_suffix(".claim"))
            while not lock.is_locked:
                if watch.cancelled.is_set():
                    raise RunError("the run was interrupted")
                with suppress(Timeout):
                    claims.enter_context(lock.acquire(timeout=POLL_SECONDS))
                watch.progress("starting" if lock.is_locked else "waiting for another sweep")
        yield
