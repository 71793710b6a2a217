"""Reading a JSON file that names its format and version."""

import json
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from isvgen.errors import IsvError
from isvgen.textfile import read_text

Model = TypeVar("Model", bound=BaseModel)


def read_document(path: Path, model: type[Model], name: str, version: int, max_bytes: int) -> Model:
    text = read_text(path, max_bytes)
    if not text.strip():
        raise IsvError(f"{path} is empty")
    try:
        fields = json.loads(text, object_pairs_hook=lambda pairs: {k.lower(): v for k, v in pairs})
    except ValueError as error:
        raise IsvError(f"{path} is not a whole {name} file: bad JSON: {error}") from error
    except RecursionError as error:
        raise IsvError(f"{path} is not a {name} file: it is nested too deeply") from error

    if not isinstance(fields, dict) or str(fields.pop("format", "")).lower() != name:
        raise IsvError(f'{path} is not a {name} file: it lacks "format": "{name}"')
    if (found := fields.pop("version", None)) != version:
        raise IsvError(f"{path} has format version {found!r}; this release reads version {version}")
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        problem = first["msg"].removeprefix("Value error, ")
        raise IsvError(f"{path}: {place + ': ' if place else ''}{problem}") from error
