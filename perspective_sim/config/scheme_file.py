"""Reading a scheme: one of configs/schemes/, or a file in the user's own folder."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from perspective_sim.config import reader
from perspective_sim.config.kernel import NO_CHOICE, RELEASES, RELEASES_IN_WORDS, KernelChoice
from perspective_sim.config.reader import Table
from perspective_sim.config.scheme import UNSAFE, Scheme
from perspective_sim.errors import InputError
from perspective_sim.paths import CONFIGS

PROMISES = ("stops", "leaks", "may_leak")
REMARKS = ("description", "family", "needs", "listed", "confirm")  # which change no figure
# A file that sets any other key may stop less than the one that it extends.
KEEP_PROMISES = {*REMARKS, "baseline", "coverage", "hardware"}


def _always(word: str) -> bool:
    return True


# The keys that may name files, and how to tell those from names of ours.
NAMES_A_FILE: dict[str, Callable[[str], bool]] = {
    "baseline": reader.is_path,
    "policy_file": _always,
    "linux": lambda word: word not in RELEASES,
    "kernel_fragments": lambda word: "/" in word or word.lower().endswith(".config"),
    "kernel_patches": _always,
    "kernel_sources": _always,
    "kernel_compiler": lambda word: "/" in word,
    "kernel_plugin": _always,
    "kernel_profile.workloads": reader.is_path,
    "kernel_profile.images.path": _always,
    "kernel_profile.images.client_image": _always,
    "kernel_profile.program": _always,
    "kernel_profile.reads": _always,
}


def built_in_schemes() -> dict[str, Path]:
    return reader.files_in(CONFIGS / "schemes")


def _anchored(value: Any, file: Path, key: str = "") -> Any:
    """With each path made absolute. It starts from the folder of the file that names it."""
    if isinstance(value, dict):
        return {k: _anchored(v, file, f"{key}.{k}" if key else k) for k, v in value.items()}
    if isinstance(value, list):
        return [_anchored(each, file, key) for each in value]
    if isinstance(value, str) and key in NAMES_A_FILE and NAMES_A_FILE[key](value):
        # Unlike pathlib's, these two raise nothing for a name that the system refuses.
        path = (file.parent / os.path.expanduser(value)).absolute()  # noqa: PTH111
        if not value or not os.path.exists(path):  # noqa: PTH110
            hint = f"; a release is {RELEASES_IN_WORDS}" if key == "linux" else ""
            raise InputError(f"{file}: {key}: there is no {path if value else 'path'}{hint}")
        return str(path.parent.resolve() / path.name)
    return value


def _table_of(path: Path) -> Table:
    table: Table = {}
    for file, changes in reader.lineage("scheme", path, built_in_schemes()):
        if changes.keys() - KEEP_PROMISES:
            table = {key: value for key, value in table.items() if key not in PROMISES}
        table.pop("listed", None)
        if "policy" in changes:
            table.pop("policy_file", None)
        table = reader.merge(table, _anchored(changes, file))
    return table


def _unsafe_on_the_same_base(scheme: Scheme, choice: KernelChoice) -> Scheme:
    """So that another Linux or another compiler earns a scheme nothing."""
    unsafe = load_scheme(UNSAFE, choice)
    base = {"linux": choice.linux or scheme.linux, "kernel_compiler": scheme.kernel_compiler}
    usual = {"linux": unsafe.kernel.linux, "kernel_compiler": unsafe.kernel_compiler}
    own = {key: value for key, value in base.items() if value != usual[key]}
    if not own:
        return unsafe
    name = reader.name_from("-".join([UNSAFE, *(Path(value).name for value in own.values())]))
    if name == scheme.name:
        return unsafe
    return unsafe.model_copy(update=own | {"name": name}).bound(choice, unsafe)


def _load(name: str, choice: KernelChoice, dependants: tuple[Path, ...]) -> Scheme:
    path = reader.locate("scheme", name, built_in_schemes())
    if path in dependants or len(dependants) > reader.MAX_DEPTH:
        raise InputError(f"it goes round in a circle, or over {reader.MAX_DEPTH} deep")
    table = _table_of(path)
    baseline = table.pop("baseline", None)
    scheme = reader.validate(Scheme, table | {"name": path.stem}, path)
    if scheme.name == UNSAFE:
        return scheme.bound(choice, None)
    if baseline is None:
        return scheme.bound(choice, _unsafe_on_the_same_base(scheme, choice))
    try:
        named = _load(str(baseline), choice, (*dependants, path))
    except InputError as error:
        raise InputError(f"{path}: baseline: {error}") from error
    if named.name == UNSAFE and reader.is_path(str(baseline)):
        raise InputError(f"{path}: baseline: {UNSAFE} is the name of ours, so rename {baseline}")
    return scheme.bound(choice, named)


def load_scheme(name: str, choice: KernelChoice = NO_CHOICE) -> Scheme:
    """It is named after its file."""
    return _load(name, choice, ())


def load_scheme_with_view(name: str, choice: KernelChoice = NO_CHOICE) -> Scheme:
    scheme = load_scheme(name, choice)
    if scheme.view is None:
        raise InputError(f"the scheme {scheme.name} uses no view")
    return scheme


def _paths_in(value: Any) -> Iterator[Path]:
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _paths_in(each)
    elif isinstance(value, str) and value.startswith("/"):
        yield Path(value)


def paths_in(table: Table) -> Iterator[Path]:
    """The files of this computer that a scheme's table names."""
    others = (*REMARKS, "rehearsal")
    return _paths_in({key: value for key, value in table.items() if key not in others})


def files_of_scheme(name: str) -> list[Path]:
    """Those that it is read and built from."""
    path = reader.locate("scheme", name, built_in_schemes())
    return [
        *(file for file, _ in reader.lineage("scheme", path, built_in_schemes())),
        *paths_in(_table_of(path)),
    ]
