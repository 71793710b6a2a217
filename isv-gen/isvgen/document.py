"""Reading JSON files into models. Keys may be in any case."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar, cast

from pydantic import BaseModel, ValidationError

from isvgen.errors import IsvError
from isvgen.textfile import read_text

Model = TypeVar("Model", bound=BaseModel)


DECODER = json.JSONDecoder(object_pairs_hook=lambda pairs: {k.lower(): v for k, v in pairs})
NEXT_VALUE = re.compile(r"\S")


def _one_after_another(text: str) -> list[object]:
    values, position = [], 0
    while start := NEXT_VALUE.search(text, position):
        value, position = DECODER.raw_decode(text, start.start())
        values += value if isinstance(value, list) else [value]
    return values


def _parse(
    path: Path,
    max_bytes: int,
    label: str,
    kind: str,
    decode: Callable[[str], object] = DECODER.decode,
) -> object:
    text = read_text(path, max_bytes)
    if not text.strip():
        raise IsvError(f"{label} is empty")
    try:
        return decode(text)
    except ValueError as error:
        raise IsvError(f"{label} is not a whole {kind} file: bad JSON: {error}") from error
    except RecursionError as error:
        raise IsvError(f"{label} is not a {kind} file: it is nested too deeply") from error


def _validate(fields: object, model: type[Model], label: str) -> Model:
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        problem = first["msg"].removeprefix("Value error, ")
        raise IsvError(f"{label}: {place + ': ' if place else ''}{problem}") from error


def read_json(path: Path, model: type[Model], max_bytes: int, label: str) -> Model:
    """Errors speak of the file as `label`."""
    return _validate(_parse(path, max_bytes, label, "JSON"), model, label)


def read_json_records(path: Path, model: type[Model], max_bytes: int) -> list[Model]:
    """An array, or one object after another."""
    records = cast(list[object], _parse(path, max_bytes, str(path), "JSON", _one_after_another))
    return [_validate(record, model, str(path)) for record in records]


def read_document(path: Path, model: type[Model], name: str, version: int, max_bytes: int) -> Model:
    """A file of ours, which names its format and version."""
    fields = _parse(path, max_bytes, str(path), name)
    if not isinstance(fields, dict) or str(fields.pop("format", "")).lower() != name:
        raise IsvError(f'{path} is not a {name} file: it lacks "format": "{name}"')
    if (found := fields.pop("version", None)) != version:
        raise IsvError(f"{path} has format version {found!r}; this release reads version {version}")
    return _validate(fields, model, str(path))
