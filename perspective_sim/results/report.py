"""What the reports of all studies share: their files, and the making of them."""

import csv
import io
import json
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import BaseModel

from isvgen.document import read_document
from perspective_sim.errors import InputError
from perspective_sim.files import write_whole
from perspective_sim.version import __version__

MAX_BYTES = 64 << 20
COLUMNS = ("engine", "workload", "test", "scheme", "metric", "value")

Row = tuple[str, str, str, str, float]  # the columns after the engine


def tidy_table(engine: str, rows: Iterable[Row]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(COLUMNS)
    writer.writerows((engine, *names, round(value, 4)) for *names, value in rows)
    return text.getvalue()


def make_folder(out: Path) -> None:
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {out}: {error.strerror}") from error


class Report(BaseModel):
    FORMAT: ClassVar[str]
    VERSION: ClassVar[int] = 1
    FILE_NAME: ClassVar[str]

    engine: str
    engine_version: str
    perspective_version: str = __version__
    machine: dict[str, Any]
    sources: str | None = None  # from a sweep: one hash of all that decides this report

    @abstractmethod
    def rows(self) -> Iterator[Row]: ...

    @abstractmethod
    def render(self) -> str: ...

    @abstractmethod
    def problems(self) -> Iterator[str]:
        """None if the verdict is good."""

    def failed(self) -> bool:
        """Whether a run in one of its tables has an `error`. A bad verdict is no failure."""
        tables = (field for _, field in self if isinstance(field, dict))
        return any(getattr(run, "error", None) for table in tables for run in table.values())

    def document(self) -> dict[str, Any]:
        return {"format": self.FORMAT, "version": self.VERSION, **self.model_dump()}

    def save(self, folder: Path) -> None:
        """The JSON file comes last, and so vouches for the others."""
        write_whole(folder / "results.csv", tidy_table(self.engine, self.rows()))
        write_whole(folder / "summary.txt", self.render())
        write_whole(folder / self.FILE_NAME, json.dumps(self.document(), indent=1) + "\n")

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls.load_file(folder / cls.FILE_NAME)

    @classmethod
    def load_file(cls, path: Path) -> Self:
        return read_document(path, cls, cls.FORMAT, cls.VERSION, MAX_BYTES)
