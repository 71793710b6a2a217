"""Finding our files below some folders. Other tools write a result.json or a profile.json too."""

import logging
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from isvgen.document import format_of
from isvgen.errors import IsvError
from perspective_sim.errors import InputError
from perspective_sim.results.report import COLUMNS, MAX_BYTES

log = logging.getLogger(__name__)

HEAD_BYTES = 256


def _head(path: Path) -> str:
    """The start of a file that may be damaged, without its white space."""
    try:
        with path.open("rb") as file:
            return re.sub(r"\s", "", file.read(HEAD_BYTES).decode("utf-8-sig", errors="replace"))
    except OSError:
        return ""


def _claims_to_be(path: Path, format_name: str) -> bool:
    """Whether it names that format, or starts as such a file does and then breaks off."""
    try:
        return format_of(path, MAX_BYTES) == format_name
    except IsvError:
        ours, head = f'"format":"{format_name}"', _head(path)
        _, brace, inside = head.partition("{")
        return bool(brace) and (inside.startswith(ours) or f"{{{ours}".startswith(head))


def _has_our_table(folder: Path) -> bool:
    table = folder / "results.csv"
    header = ",".join(COLUMNS)
    return table.is_file() and re.match(f"{header}(?!,)", _head(table)) is not None


def _ours_in(folder: Path, names: Sequence[str], formats: Mapping[str, str]) -> list[Path]:
    named = [folder / name for name in sorted(names) if name in formats]
    paths = [path for path in named if path.is_file()]
    ours = [path for path in paths if _claims_to_be(path, formats[path.name])]
    if not ours and _has_our_table(folder):  # so one of these is damaged past recognition
        return paths
    for path in named:
        if path not in ours:
            log.info("Leaving out %s, which is no %s file", path, formats[path.name])
    return ours


def ours_below(tops: Sequence[Path], formats: Mapping[str, str]) -> Iterator[tuple[str, Path]]:
    """Each file once, whole or not, after the name of its folder. `formats` is by file name.

    Folders whose names start with a dot hold what was set aside, and are not entered.
    """
    seen = set[Path]()
    for top in tops:
        if not top.is_dir():
            raise InputError(f"{top} is not a folder")
        for parent, folders, names in os.walk(top):
            folders[:] = sorted(name for name in folders if not name.startswith("."))
            folder = Path(parent)
            if folder.resolve() not in seen:
                seen.add(folder.resolve())
                shown = folder.relative_to(top) if len(tops) == 1 else folder
                name = os.fsencode(shown).decode(errors="backslashreplace")
                yield from ((name, path) for path in _ours_in(folder, names, formats))
