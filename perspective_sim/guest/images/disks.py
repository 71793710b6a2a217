"""Images and volumes as disks in the cache. A source that has not changed is not read again."""

import json
import os
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import isvgen
from isvgen import Entry, layers
from perspective_sim.build import e2fsprogs
from perspective_sim.build.store import Input, cached, file_hash
from perspective_sim.config.container import Disk, User
from perspective_sim.errors import InputError
from perspective_sim.guest.images import ext4

# A booted guest serves every disk of one size, so sizes are powers of two. The rest is a hole.
LEAST_BYTES = 1 << 30
SETTINGS = ("entrypoint", "arguments", "environment", "working_folder", "user", "volumes")
MAX_ACCOUNTS_BYTES = 16 << 20
VOLUME = "/volume"  # on its disk, as workloads/guest/mounts.h expects
ENTRY_KIND = "disk"


class Listing(isvgen.Root):
    """An image's settings, and enough of its entries to find a program. It has no file's bytes."""

    def __init__(self, name: str, stored: dict[str, Any]) -> None:
        super().__init__(name)
        vars(self).update(stored["settings"])
        self._entries: dict[str, dict[str, Any]] = stored["entries"]

    def entry(self, path: str) -> Entry | None:
        return Entry(**found) if (found := self._entries.get(path)) else None

    def names_in(self, folder: str) -> list[str]:
        return sorted(
            Path(path).name for path in self._entries if Path(path).parent == Path(folder)
        )


@dataclass(frozen=True)
class Image:
    disk: Disk
    listing: Listing
    passwd: str
    group: str


def _paths_below(source: Path) -> Iterator[Path]:
    yield source
    for folder, folders, files in os.walk(source):
        folders.sort()
        yield from (Path(folder, name) for name in (*folders, *sorted(files)))


def _stamp(source: Path) -> str:
    """It changes whenever anything there does."""
    paths = list(islice(_paths_below(source.resolve()), layers.MAX_ENTRIES + 1))
    if len(paths) > layers.MAX_ENTRIES:
        raise InputError(f"{source} has more than the limit of {layers.MAX_ENTRIES:,} entries")
    facts = zip(paths, map(Path.lstat, paths), strict=True)
    return repr([(str(p), s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for p, s in facts])


def _stored(source: Path, key: list[Input], make: Callable[[Path], None]) -> Path:
    recipe: list[Input] = [e2fsprogs.packages().versions, Path(__file__), Path(ext4.__file__)]
    recipe += [
        Path(isvgen.__file__).with_name(name) for name in ("image.py", "layers.py", "root.py")
    ]
    try:
        return cached(ENTRY_KIND, [*key, *recipe], make, f"Making a disk of {source}")
    except PermissionError as error:
        raise InputError(f"cannot read {error.filename}: {error.strerror}") from error


def _write_disk(entries: ext4.Entries, out: Path, name: str) -> None:
    file = out / "disk"
    ext4.write(entries, file, name)
    (out / "hash").write_text(file_hash(file))
    os.truncate(file, max(LEAST_BYTES, 1 << file.stat().st_size.bit_length()))


def _disk_in(entry: Path, source: Path) -> Disk:
    return Disk((entry / "hash").read_text(), entry / "disk", source.absolute())


def _accounts(root: isvgen.Root, path: str) -> str:
    if (source := root.file(path)) is None:
        return ""
    if source.stat().st_size > MAX_ACCOUNTS_BYTES:
        raise InputError(f"{path} of {root.name} is over {MAX_ACCOUNTS_BYTES >> 20} MB")
    return source.read_text(errors="replace")


def _store_image(source: Path, name: str, out: Path) -> None:
    with isvgen.open_root(source) as root:
        entries = dict(root.walk())
        _write_disk(entries, out, name)
        description = {
            "settings": {setting: getattr(root, setting) for setting in SETTINGS},
            "entries": {
                path: {"kind": entry.kind, "target": entry.target}
                for path, entry in {"/": Entry("folder"), **entries}.items()
                if entry.kind != "file" or entry.mode & 0o111
            },
            "accounts": [_accounts(root, path) for path in ("/etc/passwd", "/etc/group")],
        }
    (out / "image.json").write_text(json.dumps(description))


def _kept(pipe: Path) -> Path:
    """A static view reads the image again."""
    with isvgen.as_file(pipe, layers.MAX_BYTES) as copy:
        return (
            cached(ENTRY_KIND, [copy], lambda out: shutil.move(copy, out / "piped"), "") / "piped"
        )


def of_image(path: Path) -> Image:
    if not path.exists():
        raise InputError(f"there is no file or folder {path}")
    source = _kept(path) if path.is_fifo() else path
    entry = _stored(path, [_stamp(source)], lambda out: _store_image(source, str(path), out))
    stored = json.loads((entry / "image.json").read_text())
    return Image(_disk_in(entry, source), Listing(str(path), stored), *stored["accounts"])


def _volume_entries(source: Path) -> ext4.Entries:
    real = source.resolve()
    top = isvgen.FolderRoot(real.parent).entry(real.name)
    if top is None:
        raise InputError(f"the volume {source} is neither a file nor a folder")
    below = isvgen.FolderRoot(real).walk() if top.kind == "folder" else ()
    return {VOLUME: top} | {VOLUME + path: entry for path, entry in below}


def of_volume(source: Path, user: User) -> Disk:
    """Its files are that user's, as they were the user's who gave them."""
    if not source.exists():
        raise InputError(f"there is no file or folder {source} to be a volume")
    owner = (user.id, user.groups[0])

    def store(out: Path) -> None:
        entries = _volume_entries(source).items()
        _write_disk({path: replace(e, owner=owner) for path, e in entries}, out, str(source))

    return _disk_in(_stored(source, [_stamp(source), VOLUME, repr(owner)], store), source)
