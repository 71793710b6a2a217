"""A workload made of a user's own image and command."""

import io
import tarfile
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from pydantic import BaseModel

import isvgen
from isvgen import layers
from isvgen.root import DEFAULT_PATH
from perspective_sim.build.store import cached
from perspective_sim.config.workload import ImageWorkload, Size
from perspective_sim.errors import InputError
from perspective_sim.guest import holes, rootfs
from perspective_sim.guest.job import PAYLOAD_LIMIT
from perspective_sim.paths import WORKLOADS

TIMER, FILLER, HOLES = "/.perspective-timed", "/.perspective-fill", "/.perspective-holes"
SAMPLES = {"quick": 3, "paper": 20, "trace": 1}
TIME_LIMIT_MINUTES = {"quick": 60, "paper": 20160, "trace": 20}
MADE_BY_US = ("/dev", "/proc", TIMER, FILLER, HOLES)
TAR_TYPES = {"file": tarfile.REGTYPE, "folder": tarfile.DIRTYPE, "link": tarfile.SYMTYPE}


class _Process(BaseModel):
    """What the tar file of a root does not tell."""

    command: list[str]
    environment: dict[str, str]
    working_folder: str


class _Archive:
    """The same files give the same bytes."""

    def __init__(self, name: str) -> None:
        self.holes = bytearray()  # the records of the files that it has as empty
        self._name, self._content = name, io.BytesIO()
        self._tar = tarfile.TarFile(fileobj=self._content, mode="w", format=tarfile.GNU_FORMAT)
        self._first_name: dict[Path, str] = {}

    def add(self, path: str, entry: isvgen.Entry) -> None:
        member = tarfile.TarInfo(path.lstrip("/"))
        member.type, member.linkname = TAR_TYPES[entry.kind], entry.target
        member.mode, (member.uid, member.gid) = entry.mode, entry.owner
        if member.isreg() and self._first_name.setdefault(entry.source, member.name) != member.name:
            member.type, member.linkname = tarfile.LNKTYPE, self._first_name[entry.source]
        elif member.isreg() and path != HOLES and (rest := holes.without_holes(path, entry.source)):
            self.holes += rest
        elif member.isreg():
            member.size = entry.source.stat().st_size
        waiting = 0 if path == HOLES else len(self.holes)
        if self._content.tell() + member.size + waiting > PAYLOAD_LIMIT:
            raise InputError(f"{self._name} has more files than fit: {PAYLOAD_LIMIT >> 20} MB")
        self._tar.addfile(member, io.BytesIO(entry.source.read_bytes() if member.size else b""))

    def finish(self) -> bytes:
        self._tar.close()
        return self._content.getvalue()


def _pack(root: isvgen.Root) -> tuple[bytes, list[str]]:
    """The root's tar file with our programs in it, and the words that start those."""
    archive = _Archive(root.name)
    for path, entry in root.walk():
        if f"/{path.split('/')[1]}" not in MADE_BY_US:
            archive.add(path, entry)
    with tempfile.TemporaryDirectory() as scratch:
        ours = {path: Path(scratch, path.lstrip("/")) for path in (TIMER, FILLER, HOLES)}
        rootfs.add_compiled([WORKLOADS / "image/timed.c"], ours[TIMER])
        if archive.holes:
            rootfs.add_compiled([WORKLOADS / "image/holes.c"], ours[FILLER])
            ours[HOLES].write_bytes(archive.holes)
        for path, source in ours.items():
            if source.exists():
                archive.add(path, isvgen.Entry("file", source))
    return archive.finish(), [FILLER, HOLES, TIMER] if archive.holes else [TIMER]


@contextmanager
def root_of(workload: ImageWorkload) -> Iterator[isvgen.Root]:
    """The image's files, with the command and the environment that the workload runs."""
    process = _Process.model_validate_json((workload.folder / "process.json").read_bytes())
    with isvgen.open_root(workload.archive) as root:
        root.entrypoint, root.environment = process.command, process.environment
        root.working_folder = process.working_folder
        yield root


def image_workload(path: Path, command: Sequence[str] = ()) -> ImageWorkload:
    """Its one test, `command`, runs the command, or else the image's own, to its end."""
    with isvgen.as_file(path, layers.MAX_BYTES) as file, isvgen.open_root(file) as root:
        if not (words := list(command) or [*root.entrypoint, *root.arguments]):
            raise InputError(f"{path} does not say what to run; give --command")
        program, analysed = root.find_program(words[0]), isvgen.programs_of_command(root, words)
        archive, starter = _pack(root)
    variables = {"PATH": DEFAULT_PATH} | root.environment
    process = _Process(command=words, environment=variables, working_folder=root.working_folder)

    def store(out: Path) -> None:
        (out / "root.tar").write_bytes(archive)
        (out / "process.json").write_text(process.model_dump_json())

    entry = cached("rootfs", [archive, process.model_dump_json()], store, "")
    environment = (f"{k}={v}" for k, v in variables.items() if not k.startswith("/"))
    return ImageWorkload(
        name="image",
        folder=entry,
        statistic="mean",
        command=[*starter, root.working_folder, *environment, program, *words[1:]],
        sizes={
            name: Size(time_limit_minutes=TIME_LIMIT_MINUTES[name], tests={"command": samples})
            for name, samples in SAMPLES.items()
        },
        archive=entry / "root.tar",
        analysed=analysed,
    )
