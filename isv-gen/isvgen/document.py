"""Reading JSON files into models. Keys may be in any case."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import TypeGuard, TypeVar, cast

from pydantic import BaseModel, ValidationError

from isvgen.errors import IsvError
from isvgen.mistaken import what_it_is
from isvgen.textfile import read_text

Model = TypeVar("Model", bound=BaseModel)


def _lowered(pairs: list[tuple[str, object]]) -> dict[str, object]:
    """A key that is a path keeps its case."""
    return {key if key.startswith("/") else key.lower(): value for key, value in pairs}


DECODER = json.JSONDecoder(object_pairs_hook=_lowered)
NEXT_VALUE = re.compile(r"\S")


def _one_after_another(text: str) -> list[object]:
    values, position = [], 0
    while start := NEXT_VALUE.search(text, position):
        value, position = DECODER.raw_decode(text, start.start())
        values += value if isinstance(value, list) else [value]
    return values


def _parse(
    text: str, label: str, kind: str, decode: Callable[[str], object] = DECODER.decode
) -> object:
    if not text.strip():
        raise IsvError(f"{label} is empty")
    try:
        return decode(text)
    except ValueError as error:
        problem = f"is not a whole {kind} file: bad JSON: {error}"
        if not text.lstrip().startswith("{") and (other := what_it_is(text)):
            problem = f"is not a {kind} file{other}"
        raise IsvError(f"{label} {problem}") from error
    except RecursionError as error:
        raise IsvError(f"{label} is not a {kind} file: it is nested too deeply") from error


def validate(fields: object, model: type[Model], label: str) -> Model:
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        problem = first["msg"].removeprefix("Value error, ")
        raise IsvError(f"{label}: {place + ': ' if place else ''}{problem}") from error


def read_json(path: Path, model: type[Model], max_bytes: int, label: str) -> Model:
    """Errors speak of the file as `label`."""
    return validate(_parse(read_text(path, max_bytes), label, "JSON"), model, label)


def json_records(text: str, label: str) -> list[object]:
    """An array, or one object after another."""
    return cast(list[object], _parse(text, label, "JSON", _one_after_another))


def names_format(fields: object, name: str) -> TypeGuard[dict[str, object]]:
    return isinstance(fields, dict) and str(fields.get("format", "")).lower() == name


def format_of(path: Path, max_bytes: int) -> str | None:
    """The format that a JSON file names."""
    fields = _parse(read_text(path, max_bytes), str(path), "JSON")
    return str(fields.get("format")).lower() if isinstance(fields, dict) else None


def as_document(fields: dict[str, object], model: type[Model], version: int, label: str) -> Model:
    """`version` is the latest. The model must read every earlier one too."""
    if (found := fields.get("version")) not in range(1, version + 1):
        known = f"versions 1 to {version}" if version > 1 else "version 1"
        raise IsvError(f"{label} has format version {found!r}; this release reads {known}")
    content = {key: value for key, value in fields.items() if key not in ("format", "version")}
    return validate(content, model, label)


def read_document(
    path: Path,
    model: type[Model],
    name: str,
    version: int,
    max_bytes: int,
    *,
    any_case: bool = False,
) -> Model:
    """A file of ours, which names its format and version. `any_case` is for a format whose keys are
    all field names. Where some are data, such as the names of functions, their case counts."""
    text = read_text(path, max_bytes)
    fields = _parse(text, str(path), name, DECODER.decode if any_case else json.loads)
    if not names_format(fields, name):
        raise IsvError(
            f'{path} is not a {name} file: it lacks "format": "{name}"{what_it_is(text)}'
        )
    return as_document(fields, model, version, str(path))
