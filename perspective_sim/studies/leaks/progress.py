"""The columns that a leak test has finished, from which another can go on."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from isvgen.document import read_document
from isvgen.errors import IsvError
from perspective_sim.files import write_whole
from perspective_sim.results.folder import ResultFolder
from perspective_sim.results.report import MAX_BYTES
from perspective_sim.studies.leaks.matrix import Column, Matrix

FILE_NAME = "leaks.partial"  # which no report reads


def save(matrix: Matrix, folder: Path) -> None:
    write_whole(folder / FILE_NAME, json.dumps(matrix.document()))


def discard(folder: Path) -> None:
    (folder / FILE_NAME).unlink(missing_ok=True)


def _load(file: Path) -> Matrix:
    return read_document(file, Matrix, Matrix.FORMAT, Matrix.VERSION, MAX_BYTES)


def keep_unless_known(home: ResultFolder, known: Mapping[str, Column]) -> None:
    """The file is about to be replaced, and may have schemes that this test does not take over."""
    file = home.path / FILE_NAME
    with suppress(IsvError):
        if all(known.get(n) == column for n, column in _load(file).schemes.items() if column.cells):
            return
    home.keep([file])


def _inputs(matrix: Matrix, scheme: str) -> object:
    """As JSON has them, so that those in memory compare with those from a file."""
    shared = matrix.model_dump(mode="json", exclude={"schemes"})
    return shared, matrix.schemes[scheme].model_dump(mode="json", exclude={"cells", "error"})


def finished(planned: Matrix, folder: Path) -> dict[str, Column]:
    """Those of its columns that the folder holds, from the same inputs."""
    found = {}
    for name in (Matrix.FILE_NAME, FILE_NAME):
        with suppress(IsvError):
            earlier = _load(folder / name)
            for scheme in planned.schemes.keys() & earlier.schemes.keys():
                column = earlier.schemes[scheme]
                if column.cells and _inputs(earlier, scheme) == _inputs(planned, scheme):
                    found[scheme] = column
    return found
