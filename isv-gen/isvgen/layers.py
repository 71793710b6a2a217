"""Unpacking untrusted tar files, layer upon layer.

Names and links exist only in memory. Each file's bytes go to a numbered file in a scratch folder,
so nothing in an archive decides where we write.
"""

import posixpath
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from isvgen import textfile
from isvgen.errors import IsvError
from isvgen.root import MAX_LINKS, Entry, Root

MAX_BYTES = 16 << 30
MAX_ENTRIES = 1_000_000
MAX_PATH_BYTES = 4096
MAX_HEADER_BYTES = 1 << 20
# Past the allowance, data that grows more than this is taken for a decompression bomb. Blocks of
# zeros do not count, since they take no room.
MAX_RATIO, ALLOWANCE_BYTES = 100, 64 << 20
LAST_SECOND = (1 << 31) - 1
ZEROS = bytes(64 << 10)
WHITEOUT, OPAQUE = ".wh.", ".wh..wh..opq"


class Scratch:
    """The folder that an image is unpacked in, and how much more it may take."""

    def __init__(self, folder: Path, packed_bytes: int) -> None:
        self._folder = folder
        self.limit = min(MAX_BYTES, ALLOWANCE_BYTES + MAX_RATIO * packed_bytes)
        self._read = self._written = self._entries = 0

    def admit(self, member: tarfile.TarInfo, archive: str) -> None:
        header = max(member.offset_data - member.offset, 0)
        self._entries += 1
        self._read += header + sum(max(size, 0) for _, size in _stored_parts(member))
        if self._entries > MAX_ENTRIES:
            raise IsvError(f"{archive} has more than the limit of {MAX_ENTRIES:,} entries")
        if self._read > MAX_BYTES:
            raise IsvError(f"{archive} unpacks to more than the limit of {MAX_BYTES:,} bytes")
        self._spend(header, archive)

    def admit_folder(self, path: str, archive: str) -> None:
        """One that has no entry of its own."""
        self._spend(tarfile.BLOCKSIZE + len(path), archive)

    def _spend(self, size: int, archive: str) -> None:
        self._written += size
        if self._written > self.limit:
            raise IsvError(
                f"{archive} unpacks to more than {self.limit:,} bytes, the limit for its size: "
                "it may be a decompression bomb"
            )

    def keep(self, stream: Any, member: tarfile.TarInfo, archive: str) -> Path:
        """Copy a member out of the archive's stream, with holes where it has only zeros."""
        path = self._folder / str(self._entries)
        stream.seek(member.offset_data)
        with path.open("xb") as file:
            for start, size in _stored_parts(member):
                for offset in range(start, start + size, len(ZEROS)):
                    wanted = min(len(ZEROS), start + size - offset)
                    if len(block := stream.read(wanted)) < wanted:
                        raise EOFError("unexpected end of data")
                    if block != ZEROS:
                        self._spend(wanted, archive)
                        file.seek(offset)
                        file.write(block)
            file.truncate(member.size)
        return path


def _stored_parts(member: tarfile.TarInfo) -> list[tuple[int, int]]:
    """The offset and size of each. `tar --sparse` leaves a file's holes out."""
    parts: Any = member.sparse
    return [(0, member.size)] if parts is None else parts


class _BoundedHeader(tarfile.TarInfo):
    """tarfile reads long names and attributes into memory, whatever their size, and takes a
    damaged header for the end of the archive."""

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Any:
        try:
            return super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            at_the_end = type(error).__name__ in ("EOFHeaderError", "EmptyHeaderError")
            raise error if at_the_end else ValueError(error) from None

    # tarfile's hook for subclasses. Since a security fix, it no longer calls `frombuf`.
    def _proc_member(self, archive: tarfile.TarFile) -> Any:
        if not self.isreg() and self.size > MAX_HEADER_BYTES:
            raise ValueError(f"a header is over the limit of {MAX_HEADER_BYTES:,} bytes")
        return super()._proc_member(archive)  # type: ignore[misc]


def looks_like_archive(path: Path) -> bool:
    try:
        with textfile.unpacked(path) as file:
            return file.read(tarfile.BLOCKSIZE)[257:262] == b"ustar"
    except Exception:
        return True  # so that unpacking it names the damage


@contextmanager
def _opened(path: Path, label: str) -> Iterator[tarfile.TarFile]:
    try:
        with (
            textfile.unpacked(path) as file,
            tarfile.open(fileobj=file, mode="r|", tarinfo=_BoundedHeader) as archive,
        ):
            yield archive
    except IsvError:
        raise
    except OSError as error:
        raise IsvError(f"cannot unpack {label}: {error.strerror or error}") from error
    except Exception as error:  # tarfile and each decompressor have classes of their own
        raise IsvError(f"{label} is not a whole tar file: {error}") from error


class LayeredRoot(Root):
    def __init__(self, name: str, scratch: Scratch) -> None:
        super().__init__(name)
        self._scratch = scratch
        self._folders: dict[str, dict[str, Entry]] = {"/": {}}
        self._added: set[str] = set()  # by the current layer, with the folders above
        self._devices: set[str] = set()  # and pipes; they count as absent

    def entry(self, path: str) -> Entry | None:
        folder, name = posixpath.split(path)
        return self._folders.get(folder, {}).get(name) if name else Entry("folder")

    def names_in(self, folder: str) -> list[str]:
        return sorted(self._folders.get(folder, ()))

    def add_layer(self, path: Path) -> None:
        self._added = set()
        with _opened(path, self.name) as archive:
            for member in archive:
                self._scratch.admit(member, self.name)
                self._add(archive, member)

    def _refusal(self, member: tarfile.TarInfo, cause: str) -> IsvError:
        return IsvError(f"{self.name} is refused: its entry {member.name[:200]!r} {cause}")

    def _add(self, archive: tarfile.TarFile, member: tarfile.TarInfo) -> None:
        if max(len(member.name), len(member.linkname)) > MAX_PATH_BYTES:
            raise self._refusal(member, f"has a path of more than {MAX_PATH_BYTES} bytes")
        path = posixpath.normpath(member.name.lstrip("/"))
        if path.split("/")[0] == "..":
            raise self._refusal(member, "leaves the image by the `..` in its path")
        if path == ".":
            return
        parent, name = posixpath.split(path)
        if (folder := self.make_folders(parent)) is None:
            raise self._refusal(member, "is written through a loop of links")
        if name == OPAQUE:
            self._hide_lower_layers(folder, self.names_in(folder))
        elif name.startswith(WHITEOUT) and name != WHITEOUT:
            self._hide_lower_layers(folder, [name.removeprefix(WHITEOUT)])
        elif entry := self._entry_of(archive, member):
            self._put(folder, name, entry)
        else:
            self._remove(folder, name)
            self._devices.add(posixpath.join(folder, name))

    def _entry_of(self, archive: tarfile.TarFile, member: tarfile.TarInfo) -> Entry | None:
        """Nothing for a device or a pipe, or a hard link to one."""
        mode, owner = member.mode & 0o7777, (member.uid, member.gid)
        if member.issym():
            return Entry("link", target=member.linkname)
        if member.islnk():
            parent, name = posixpath.split(member.linkname)
            folder = self.resolve(f"/{parent}") or ""
            entry = self._folders.get(folder, {}).get(name)
            if entry is None and posixpath.join(folder, name) in self._devices:
                return None
            if entry is None or entry.kind == "folder":
                raise self._refusal(member, f"links to {member.linkname!r}, no file of the image")
            return entry
        if member.isdir():
            return Entry("folder", mode=mode, owner=owner)
        if member.isreg():
            source = self._scratch.keep(archive.fileobj, member, self.name)
            modified = int(min(max(0, member.mtime), LAST_SECOND))
            return Entry("file", source, mode=mode, owner=owner, modified=modified)
        return None

    def make_folders(self, path: str) -> str | None:
        """Where the path leads, with its links followed inside the root. Nothing for a loop."""
        folder, ahead, links = "/", path.split("/"), 0
        while ahead:
            step = ahead.pop(0)
            entry = self._folders[folder].get(step)
            if entry and entry.kind == "link":
                if (links := links + 1) > MAX_LINKS:
                    return None
                folder = "/" if entry.target.startswith("/") else folder
                ahead[:0] = entry.target.split("/")
            elif step == "..":
                folder = posixpath.dirname(folder)
            elif step not in ("", "."):
                if entry is None or entry.kind == "file":
                    self._scratch.admit_folder(posixpath.join(folder, step), self.name)
                    self._put(folder, step, Entry("folder"))
                folder = posixpath.join(folder, step)
                self._added.add(folder)
        return folder

    def _put(self, folder: str, name: str, entry: Entry) -> None:
        path = posixpath.join(folder, name)
        if entry.kind == "folder":
            self._folders.setdefault(path, {})
        else:
            self._remove(folder, name)
        self._folders[folder][name] = entry
        self._added.add(path)

    def _remove(self, folder: str, name: str) -> None:
        doomed = [posixpath.join(folder, name)] if self._folders[folder].pop(name, None) else []
        while doomed:
            path = doomed.pop()
            doomed += [posixpath.join(path, child) for child in self._folders.pop(path, ())]

    def _hide_lower_layers(self, top: str, names: list[str]) -> None:
        """A whiteout spares what its own layer has, wherever the two stand in the archive."""
        pending = [(top, name) for name in names]
        while pending:
            folder, name = pending.pop()
            if (path := posixpath.join(folder, name)) in self._added:
                pending += [(path, child) for child in self.names_in(path)]
            else:
                self._remove(folder, name)
