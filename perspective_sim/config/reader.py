"""Finding a TOML file by name or path, reading it, and checking it against a model."""

import difflib
import re
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, StringConstraints, ValidationError

from perspective_sim.errors import InputError
from perspective_sim.files import read_text

MAX_BYTES = 1 << 20
MAX_DEPTH = 8  # of tables within tables, and of files that extend files

Table = dict[str, Any]
AnyCase = BeforeValidator(lambda word: word.lower() if isinstance(word, str) else word)
# Names become folders, table headings and spreadsheet cells.
NAME, WORD = r"^[a-z0-9][a-z0-9_.+-]{0,63}$", r"^[!-~]+$"
Name = Annotated[str, StringConstraints(pattern=NAME), AnyCase]
Word = Annotated[str, StringConstraints(pattern=WORD)]
IN_WORDS = {
    NAME: "a name has up to 64 letters, digits and _.+- and starts with a letter or a digit",
    WORD: "this must be one word of ASCII, with no space",
}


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


def name_from(text: str) -> str:
    """As much of it as a Name can spell, which may be nothing."""
    return re.sub(r"[^a-z0-9_.+-]+", "-", text.lower()).lstrip("_.+-")[:64]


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


def lineage(kind: str, path: Path, built_in: Mapping[str, Path]) -> list[tuple[Path, Table]]:
    """The file with its settings, after each file that it `extends`."""
    files = [(path, read(path))]
    while "extends" in files[0][1]:
        if len(files) > MAX_DEPTH:
            raise InputError(f"{path}: 'extends' goes round in a circle, or over {MAX_DEPTH} deep")
        child, table = files[0]
        parent = locate(kind, str(table.pop("extends")), built_in, child.parent)
        files.insert(0, (parent, read(parent)))
    return files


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
            key, keys = place.pop(), _keys_of(model)
            problem = (
                f"the key {key!r} belongs in another table"
                if key in keys
                else unknown("key", key, keys)
            )
        if first["type"] == "string_pattern_mismatch":
            problem = IN_WORDS.get(first["ctx"]["pattern"], problem)
        where = f"{source}: {'.'.join(place)}" if place else source
        raise InputError(f"{where}: {problem}") from error
