"""What an earlier sweep left in a point's folder. It outlives the cache, and moves with a copy."""

from contextlib import suppress
from pathlib import Path

from isvgen.errors import IsvError
from perspective_sim.results import record
from perspective_sim.results.record import SchemeResult

SET_ASIDE = "result.outdated"


def measurements(folder: Path) -> dict[str, SchemeResult]:
    """Those that succeeded, by their `trial`. A file that cannot be read has none."""
    found: dict[str, SchemeResult] = {}
    for name in (SET_ASIDE, record.FILE_NAME):
        with suppress(IsvError):
            runs = record.load_file(folder / name).schemes.values()
            found |= {run.trial: run for run in runs if run.trial and not run.error}
    return found


def set_aside(folder: Path) -> None:
    """Its result failed, lacks a scheme or had other inputs, and must not pass for this sweep's."""
    if (folder / record.FILE_NAME).exists():
        (folder / record.FILE_NAME).replace(folder / SET_ASIDE)
