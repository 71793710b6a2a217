"""Which programs of a root to analyse, when the user names none."""

import re
from collections.abc import Sequence

from isvgen.errors import IsvError
from isvgen.program.binary import is_elf
from isvgen.root import Root

SHEBANG = re.compile(rb"#!\s*(?:\S*/env\s+(?:-\S+\s+)*)?(\S+)")


def is_library_name(path: str) -> bool:
    return bool(re.search(r"\.so(\.[\d.]+)?$", path))


def programs_of_command(root: Root, command: Sequence[str]) -> list[str]:
    """The command's program, or a script's interpreter. Since such a script often ends by running
    its arguments, also each of those that names a program. What else it runs is not found."""
    found = []
    for position, word in enumerate(command):
        try:
            path = root.find_program(word)
        except IsvError:
            if position == 0:
                raise
            continue
        source = root.file(path)
        if source and is_elf(source):
            found.append(path)
        elif source:
            with source.open("rb") as file:
                script = SHEBANG.match(file.readline(256))
            if script or position == 0:
                found.append(
                    root.find_program(script[1].decode(errors="replace")) if script else path
                )
    return list(dict.fromkeys(found))


def default_programs(root: Root) -> list[str]:
    """Those of an image's command. If it has none, every executable ELF file but the libraries."""
    if command := [*root.entrypoint, *root.arguments]:
        return programs_of_command(root, command)
    files = ((path, e) for path, e in root.walk() if e.kind == "file" and e.mode & 0o111)
    found = {e.source: path for path, e in files if not is_library_name(path) and is_elf(e.source)}
    if not found:
        raise IsvError(f"{root.name} has no executable ELF program")
    return sorted(found.values())
