"""Cache entries that a compiler makes. It reads more files than it is given, and tells which."""

import json
import re
from collections.abc import Callable, Iterable
from pathlib import Path

from perspective_sim.build.store import Input, cached, digest, file_hash
from perspective_sim.errors import BuildError

READ = "read.json"  # in an entry: the hash of each further file that went into it


def prerequisites(rule: str) -> list[str]:
    """The files that a rule for `make` depends on, as gcc and the assembler write one."""
    words = re.findall(r"(?:\\.|\S)+", rule.replace("\\\n", " ").partition(": ")[2])
    return [re.sub(r"\\([ \t#])", r"\1", word).replace("$$", "$") for word in words]


def _hashes(names: Iterable[str], folder: Path) -> dict[str, str | None]:
    paths = {name: folder / name for name in sorted(names)}
    return {name: file_hash(path) if path.is_file() else None for name, path in paths.items()}


def cached_build(
    kind: str,
    inputs: Callable[[], list[Input]],
    make: Callable[[Path], Iterable[str]],
    doing: str = "",
    relative_to: Path = Path(),
) -> Path:
    """As `cached`, but `make` names the further files that it read, and those count as inputs too.

    Nothing is kept if the inputs change while it runs.
    """
    key = digest(inputs())

    def make_and_record(out: Path) -> None:
        read = _hashes(make(out), relative_to)
        if digest(inputs()) != key:
            raise BuildError("a source file changed while it was being built: run it again")
        (out / READ).write_text(json.dumps(read))

    further: list[Input] = []
    while True:
        entry = cached(kind, [key, *further], make_and_record, doing)
        then = json.loads((entry / READ).read_text())
        if (now := _hashes(then, relative_to)) == then:
            return entry
        # Those files, as they are now, may lead to yet others.
        further.append(json.dumps(now))
