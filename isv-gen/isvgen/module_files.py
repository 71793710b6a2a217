"""Finding and opening the files of a kernel's modules."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from isvgen.errors import IsvError
from isvgen.textfile import blocks_of

MAX_BYTES = 1 << 30  # of one, unpacked
MAX_MODULES = 20_000
ENDINGS = (".ko", ".ko.xz", ".ko.zst", ".ko.gz")
ELF_MAGIC = b"\x7fELF"


def files_among(paths: Iterable[Path]) -> list[Path]:
    """A folder stands for the modules below it. Each file is listed once."""
    found: dict[Path, Path] = {}
    for path in paths:
        below = (each for each in path.rglob("*.ko*") if each.name.endswith(ENDINGS))
        files = sorted(filter(Path.is_file, below)) if path.is_dir() else [path]
        if not files:
            raise IsvError(f"{path} has no kernel module (*.ko) below it")
        found |= {file.resolve(): file for file in files}
    if len(found) > MAX_MODULES:
        raise IsvError(f"{len(found):,} modules are more than the limit of {MAX_MODULES:,}")
    return list(found.values())


def installed_with(vmlinux: Path, release: str) -> list[Path]:
    """The folder of modules that a debug package unpacks with this vmlinux, if there is one."""
    folder = vmlinux.resolve().parent
    places = [folder / "lib/modules" / release, folder.parent / "lib/modules" / release]
    return [place / "kernel" for place in places if (place / "kernel").is_dir()][:1]


@contextmanager
def uncompressed(path: Path) -> Iterator[Path]:
    """The module's own file, or a temporary copy if that is compressed."""
    if path.exists() and not path.is_file():
        raise IsvError(f"{path} is no regular file, as a module must be")
    with path.open("rb") as file:
        is_plain = file.read(len(ELF_MAGIC)) == ELF_MAGIC
    if is_plain and path.stat().st_size <= MAX_BYTES:
        yield path
        return
    with tempfile.NamedTemporaryFile(prefix="perspective-") as copy:
        copy.writelines(blocks_of(path, MAX_BYTES))
        copy.flush()
        yield Path(copy.name)
