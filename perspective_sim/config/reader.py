"""Finding a TOML file by name or path, reading it, and checking it against a model."""

import difflib
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from perspective_sim.errors import InputError
from perspective_sim.files import read_text

MAX_BYTES = 1 << 20
MAX_DEPTH = 8  # of tables within tables, and of files that extend files

Table = dict[str, Any]
AnyCase = BeforeValidator(lambda word: word.lower() if isinstance(word, str) else word)


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", strict=True)


Model = TypeVar("Model", bound=BaseModel)
Choice = TypeVar("Choice")


def unknown(kind: str, name: str, choices: Iterable[str]) -> str:
    known = sorted(choices)
    near = difflib.get_close_matches(name.lower(), known, n=1)
    hint = f"did you mean '{near[0]}'?" if near else f"the choices are {', '.join(known)}"
    return f"unknown {kind} {name!r}; {hint}"


def pick(kind: str, names: Iterable[str], choices: Mapping[str, Choice]) -> dict[str, Choice]:
    """The named ones, in the order of the choices."""
    wanted = {name.lower(): name for name in names}
    for lowered, name in wanted.items():
        if lowered not in choices:
            raise InputError(unknown(kind, name, choices))
    return {name: choice for name, choice in choices.items() if name in wanted}


def is_path(name: str) -> bool:
    return "/" in name or name.lower().endswith(".toml")


def locate(kind: str, name: str, built_in: Mapping[str, Path], beside: Path = Path()) -> Path:
    """A name that is no path is one of ours."""
    if is_path(name):
        return beside / name
    if name.lower() not in built_in:
        raise InputError(unknown(kind, name, built_in))
    return built_in[name.lower()]


def files_in(folder: Path) -> dict[str, Path]:
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}


def _lower_keys(table: Table, depth: int = 0) -> Table:
    if depth > MAX_DEPTH:
        raise RecursionError
    lowered = {
        key.lower(): _lower_keys(value, depth + 1) if isinstance(value, dict) else value
        for key, value in table.items()
    }
    if len(lowered) != len(table):
        raise ValueError("two keys differ only in case")
    return lowered


def parse(text: str, source: object) -> Table:
    try:
        return _lower_keys(tomllib.loads(text))
    except ValueError as error:
        raise InputError(f"{source} is not valid TOML: {error}") from error
    except RecursionError as error:
        raise InputError(f"{source} is nested more than {MAX_DEPTH} deep") from error


def read(path: Path) -> Table:
    return parse(read_text(path, MAX_BYTES), path)


def merge(base: Table, changes: Table) -> Table:
    merged = dict(base)
    for key, value in changes.items():
        both_tables = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = merge(base[key], value) if both_tables else value
    return merged


def read_extended(kind: str, path: Path, built_in: Mapping[str, Path], depth: int = 0) -> Table:
    """The file's settings on top of those of the file that it `extends`."""
    if depth > MAX_DEPTH:
        raise InputError(f"{path}: 'extends' goes round in a circle, or over {MAX_DEPTH} deep")
    table = read(path)
    if "extends" not in table:
        return table
    parent = locate(kind, str(table.pop("extends")), built_in, path.parent)
    return merge(read_extended(kind, parent, built_in, depth + 1), table)


def _keys_of(model: type[BaseModel]) -> set[str]:
    schema = model.model_json_schema()
    parts = [schema, *schema.get("$defs", {}).values()]
    return {key for part in parts for key in part.get("properties", {})}


def validate(model: type[Model], table: Table, source: object) -> Model:
    try:
        return model.model_validate(table)
    except ValidationError as error:
        # A misspelt key also leaves the right one missing. Name the cause.
        first = min(error.errors(), key=lambda e: e["type"] != "extra_forbidden")
        place = [str(part) for part in first["loc"]]
        problem = first["msg"].removeprefix("Value error, ")
        if first["type"] == "extra_forbidden":
            problem = unknown("key", place.pop(), _keys_of(model))
        where = f"{source}: {'.'.join(place)}" if place else source
        raise InputError(f"{where}: {problem}") from error
