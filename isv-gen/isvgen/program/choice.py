"""Which programs of a root to analyse, when the user names none."""

import re
from collections.abc import Sequence

from isvgen.errors import IsvError
from isvgen.program.binary import is_loadable
from isvgen.program.launch.follow import follow
from isvgen.root import Root


def is_library_name(path: str) -> bool:
    return bool(re.search(r"\.so(\.[\d.]+)?$", path))


def every_program(root: Root) -> list[str]:
    """One path for each x86-64 executable."""
    files = ((path, e) for path, e in root.walk() if e.kind == "file" and e.mode & 0o111)
    found = {e.source: path for path, e in files if not is_library_name(path)}
    return sorted(path for source, path in found.items() if is_loadable(source))


def every_library(root: Root) -> list[str]:
    files = ((path, e) for path, e in root.walk() if e.kind == "file")
    found = {e.source: path for path, e in files if is_library_name(path) or path.endswith(".node")}
    return sorted(path for source, path in found.items() if is_loadable(source))


def programs_of_command(root: Root, command: Sequence[str]) -> list[str]:
    """All that it may start. Where that cannot be told, every executable of the root follows."""
    first = root.find_program(command[0])
    launch = follow(root, command)
    if not launch.programs:
        raise IsvError(f"{root.name} cannot start {first}: {'; '.join(launch.unresolved)}")
    known = {root.file(path) for path in launch.programs}
    others = every_program(root) if launch.unresolved else []
    return [*launch.programs, *(path for path in others if root.file(path) not in known)]


def default_programs(root: Root) -> list[str]:
    """Those of an image's command. If it has none, every executable ELF file but the libraries."""
    if command := [*root.entrypoint, *root.arguments]:
        return programs_of_command(root, command)
    if not (found := every_program(root)):
        raise IsvError(f"{root.name} has no executable ELF program for x86-64")
    return found
