"""What an earlier sweep left in a point's folder. It outlives the cache, and moves with a copy."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from isvgen.errors import IsvError
from perspective_sim.results import record
from perspective_sim.results.folder import ResultFolder
from perspective_sim.results.record import SchemeResult
from perspective_sim.resuming import held_in

SET_ASIDE = "result.outdated"


def _succeeded(file: Path) -> Iterator[tuple[str | None, SchemeResult]]:
    return ((run.trial, run) for run in record.load_file(file).schemes.values() if not run.error)


def measurements(folder: Path) -> dict[str, SchemeResult]:
    return held_in([folder / SET_ASIDE, folder / record.FILE_NAME], _succeeded)


def holds(folder: Path, runs: Mapping[str, SchemeResult]) -> bool:
    def as_stored(schemes: Mapping[str, SchemeResult]) -> object:
        return {name: run.model_dump(mode="json") for name, run in schemes.items()}

    try:
        return as_stored(record.load(folder).schemes) == as_stored(runs)
    except IsvError:
        return False


def keep(home: ResultFolder, point: Path, schemes: Iterable[str]) -> None:
    """Before runs of these schemes replace what the point's folder has."""
    folder = home.path / point
    files = [file for file in folder.glob("[!.]*") if file.is_file()]
    kept_already = (folder / SET_ASIDE).exists() and not (folder / record.FILE_NAME).exists()
    if files and not kept_already:
        home.keep(files)
        home.keep(log for scheme in schemes for log in (folder / scheme).rglob("*"))


def set_aside(folder: Path) -> None:
    """Its result failed, lacks a scheme or had other inputs, and must not pass for this sweep's."""
    if (folder / record.FILE_NAME).exists():
        (folder / record.FILE_NAME).replace(folder / SET_ASIDE)
