"""Unpacking untrusted tar files, layer upon layer.

Names and links exist only in memory. Each file's bytes go to a numbered file in a scratch folder,
so nothing in an archive decides where we write.
"""

import bz2
import gzip
import io
import lzma
import posixpath
import shutil
import tarfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import zstandard

from isvgen.errors import IsvError
from isvgen.root import Entry, Root

MAX_BYTES = 16 << 30
MAX_ENTRIES = 1_000_000
MAX_PATH_BYTES = 4096
MAX_HEADER_BYTES = 1 << 20
# Past the allowance, data that grows more than this is taken for a decompression bomb.
MAX_RATIO, ALLOWANCE_BYTES = 100, 64 << 20
WHITEOUT, OPAQUE = ".wh.", ".wh..wh..opq"
DECOMPRESSORS: dict[bytes, Callable[[io.BufferedReader], object]] = {
    b"\x1f\x8b": lambda file: gzip.GzipFile(fileobj=file),
    b"\x28\xb5\x2f\xfd": lambda file: zstandard.ZstdDecompressor().stream_reader(
        file, read_across_frames=True
    ),
    b"\xfd7zXZ\0": lzma.LZMAFile,
    b"BZh": bz2.BZ2File,
}
DAMAGE = (tarfile.TarError, EOFError, zlib.error, lzma.LZMAError, zstandard.ZstdError, ValueError)


class Scratch:
    """The folder that an image is unpacked in, and how much more it may take."""

    def __init__(self, folder: Path, packed_bytes: int) -> None:
        self._folder = folder
        self.limit = min(MAX_BYTES, ALLOWANCE_BYTES + MAX_RATIO * packed_bytes)
        self._bytes = self._entries = 0

    def admit(self, member: tarfile.TarInfo, archive: str) -> None:
        self._entries += 1
        self._bytes += max(member.size, 0) + max(member.offset_data - member.offset, 0)
        if self._entries > MAX_ENTRIES:
            raise IsvError(f"{archive} has more than the limit of {MAX_ENTRIES:,} entries")
        if self._bytes > self.limit:
            raise IsvError(
                f"{archive} unpacks to more than {self.limit:,} bytes, the limit for its size: "
                "it may be a decompression bomb"
            )

    def keep(self, content: IO[bytes]) -> Path:
        path = self._folder / str(self._entries)
        with path.open("xb") as file:
            shutil.copyfileobj(content, file)
        return path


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
    with path.open("rb") as file:
        start = file.read(tarfile.BLOCKSIZE)
    return start.startswith(tuple(DECOMPRESSORS)) or start[257:262] == b"ustar"


def _decompressed(file: io.BufferedReader) -> Any:
    start = file.peek(6)
    return next((read(file) for m, read in DECOMPRESSORS.items() if start.startswith(m)), file)


@contextmanager
def _opened(path: Path, label: str) -> Iterator[tarfile.TarFile]:
    try:
        with (
            path.open("rb") as file,
            tarfile.open(fileobj=_decompressed(file), mode="r|", tarinfo=_BoundedHeader) as archive,
        ):
            yield archive
    except IsvError:
        raise
    except (*DAMAGE, RecursionError) as error:
        raise IsvError(f"{label} is not a whole tar file: {error}") from error
    except OSError as error:
        raise IsvError(f"cannot unpack {label}: {error.strerror or error}") from error


class LayeredRoot(Root):
    def __init__(self, name: str, scratch: Scratch) -> None:
        super().__init__(name)
        self._scratch = scratch
        self._folders: dict[str, dict[str, Entry]] = {"/": {}}
        self._added: set[str] = set()  # by the current layer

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
        steps = [step for step in member.name.split("/") if step not in ("", ".")]
        if ".." in steps:
            raise self._refusal(member, "has `..` in its path")
        if not steps:
            return
        folder, name = self._make_folders(steps[:-1], member), steps[-1]
        if name == OPAQUE:
            self._hide_lower_layers(folder)
        elif name.startswith(WHITEOUT):
            self._remove(folder, name.removeprefix(WHITEOUT))
        elif entry := self._entry_of(archive, member, folder):
            self._put(folder, name, entry)
        else:
            self._remove(folder, name)

    def _entry_of(
        self, archive: tarfile.TarFile, member: tarfile.TarInfo, folder: str
    ) -> Entry | None:
        """Nothing for a device or a pipe."""
        mode, owner = member.mode & 0o7777, (member.uid, member.gid)
        if member.issym():
            inside = posixpath.join(folder, member.linkname).lstrip("/")
            if posixpath.normpath(inside).split("/")[0] == "..":
                raise self._refusal(member, f"links out of the image, to {member.linkname!r}")
            return Entry("link", target=member.linkname)
        if member.islnk():
            parent, name = posixpath.split(member.linkname)
            entry = self._folders.get(self.resolve(f"/{parent}") or "", {}).get(name)
            if ".." in parent.split("/") or entry is None or entry.kind == "folder":
                raise self._refusal(member, f"links to {member.linkname!r}, no file of the image")
            return entry
        if member.isdir():
            return Entry("folder", mode=mode, owner=owner)
        if member.isreg() and (content := archive.extractfile(member)):
            return Entry("file", self._scratch.keep(content), mode=mode, owner=owner)
        return None

    def _make_folders(self, steps: list[str], member: tarfile.TarInfo) -> str:
        folder = "/"
        for step in steps:
            entry, path = self._folders[folder].get(step), posixpath.join(folder, step)
            if entry is None or entry.kind == "file":
                self._put(folder, step, Entry("folder"))
            elif entry.kind == "link":
                path = self.resolve(path) or ""
                if entry.target.startswith("/") or path not in self._folders:
                    raise self._refusal(member, f"is written through a link to {entry.target!r}")
            self._added.add(folder := path)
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

    def _hide_lower_layers(self, top: str) -> None:
        folders = [top]
        while folders:
            folder = folders.pop()
            for name in self.names_in(folder):
                if (path := posixpath.join(folder, name)) in self._added:
                    folders.append(path)
                else:
                    self._remove(folder, name)
