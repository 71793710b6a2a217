"""Writing a root's files as an ext4 file system. The same files give the same bytes."""

import errno
import os
import stat
import subprocess
import tarfile
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO

from isvgen import Entry
from isvgen.layers import MAX_BYTES
from perspective_sim.build import e2fsprogs
from perspective_sim.errors import BuildError, InputError

BLOCK_BYTES = 4096
INODE_BYTES = 256
SPARE_INODES, SPARE_BLOCKS, SPARE_SHARE = 64, 1024, 0.02
UUID = "70657273-7065-6374-6976-650000000000"
FEATURES = "none,extent,filetype,flex_bg,sparse_super,large_file,huge_file,dir_nlink,extra_isize"
TAR_TYPES = {"file": tarfile.REGTYPE, "folder": tarfile.DIRTYPE, "link": tarfile.SYMTYPE}
# A tar file would spell out a hole, and lastlog can have one of hundreds of GB.
LARGE_HOLES_BYTES = 64 << 20

Entries = Mapping[str, Entry]  # by path, each folder before what is in it


def _data_bytes(source: Path) -> int:
    """Its size, without the holes if those are large."""
    size, data, end = source.stat().st_size, 0, 0
    if size <= LARGE_HOLES_BYTES:
        return size
    with source.open("rb", buffering=0) as file:
        try:
            while True:
                start = file.seek(end, os.SEEK_DATA)
                end = file.seek(start, os.SEEK_HOLE)
                data += end - start
        except OSError as error:
            if error.errno != errno.ENXIO:  # which says that there is no more data
                raise
    return data if size - data > LARGE_HOLES_BYTES else size


def _write_tar(entries: Entries, stream: IO[bytes]) -> None:
    first_name: dict[Path, str] = {}
    with tarfile.open(fileobj=stream, mode="w|", format=tarfile.GNU_FORMAT, bufsize=1 << 16) as tar:
        for path, entry in entries.items():
            member = tarfile.TarInfo(path.lstrip("/"))
            member.type, member.linkname = TAR_TYPES[entry.kind], entry.target
            member.mode, (member.uid, member.gid) = entry.mode, entry.owner
            member.mtime = entry.modified
            if not member.isreg():
                tar.addfile(member)
            elif (first := first_name.setdefault(entry.source, member.name)) != member.name:
                member.type, member.linkname = tarfile.LNKTYPE, first
                tar.addfile(member)
            else:
                member.size = entry.source.stat().st_size
                with entry.source.open("rb") as file:
                    tar.addfile(member, file)


def _format(disk: Path, entries: Entries, blocks: int, inodes: int) -> None:
    words, environment = e2fsprogs.command("mke2fs")
    shape = ("-b", str(BLOCK_BYTES), "-I", str(INODE_BYTES), "-N", str(inodes), "-m", "0")
    fixed = ("-O", FEATURES, "-U", UUID, "-E", f"hash_seed={UUID},root_owner=0:0,nodiscard")
    command = [*words, "-q", *shape, *fixed, "-d", "-", str(disk), str(blocks)]
    with tempfile.TemporaryFile("w+", errors="replace") as said:
        with (
            suppress(BrokenPipeError),  # then it says why
            subprocess.Popen(
                command, env=environment, stdin=subprocess.PIPE, stdout=said, stderr=said
            ) as mke2fs,
        ):
            assert mke2fs.stdin
            _write_tar(entries, mke2fs.stdin)
        if mke2fs.wait():
            said.seek(0)
            raise BuildError(f"mke2fs could not make a disk: {said.read().strip()[-1000:]}")


def _add_with_holes(disk: Path, path: str, entry: Entry) -> None:
    words, environment = e2fsprogs.command("debugfs")
    source, target = ('"' + str(name).replace('"', '""') + '"' for name in (entry.source, path))
    uid, gid = entry.owner
    fields = {"mode": stat.S_IFREG | entry.mode, "uid": uid, "gid": gid}
    requests = [f"sif {target} {name} {value}" for name, value in fields.items()]
    for request in (f"write {source} {target}", *requests, f"sif {target} mtime @{entry.modified}"):
        command = [*words, "-w", "-R", request, str(disk)]
        done = subprocess.run(command, env=environment, capture_output=True, errors="replace")
        # It succeeds whatever happens. Its first line is its version.
        if complaint := done.stderr.partition("\n")[2].strip():
            raise BuildError(f"debugfs could not put {path!r} on a disk: {complaint}")


def write(entries: Entries, disk: Path, name: str) -> None:
    """Errors speak of the files as `name`."""
    sizes = {e.source: _data_bytes(e.source) for e in entries.values() if e.kind == "file"}
    holed = {
        path: entry
        for path, entry in entries.items()
        if entry.kind == "file" and sizes[entry.source] < entry.source.stat().st_size
    }
    data = sum(sizes.values()) + sum(sizes[entry.source] for entry in holed.values())
    if data > MAX_BYTES:
        raise InputError(f"{name} has more than the limit of {MAX_BYTES >> 30} GB of files")
    inodes = len(entries) + SPARE_INODES
    # Each entry may end in a block of its own.
    blocks = (data + inodes * (BLOCK_BYTES + 2 * INODE_BYTES)) // BLOCK_BYTES + SPARE_BLOCKS
    plain = {path: entry for path, entry in entries.items() if path not in holed}
    _format(disk, plain, round(blocks * (1 + SPARE_SHARE)), inodes)
    for path, entry in holed.items():
        _add_with_holes(disk, path, entry)
