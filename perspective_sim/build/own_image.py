"""A workload made of a user's own image and command."""

import io
import tarfile
import tempfile
from collections.abc import Sequence
from pathlib import Path

import isvgen
from perspective_sim.build import rootfs
from perspective_sim.build.store import cached
from perspective_sim.config.workload import ImageWorkload, Size
from perspective_sim.errors import InputError
from perspective_sim.guest.job import PAYLOAD_LIMIT
from perspective_sim.paths import WORKLOADS

TIMER = "/.perspective-timed"
SAMPLES = {"quick": 3, "paper": 20, "trace": 1}
TIME_LIMIT_MINUTES = {"quick": 60, "paper": 20160, "trace": 20}
MADE_BY_THE_RUNNER = ("dev", "proc")
TAR_TYPES = {"file": tarfile.REGTYPE, "folder": tarfile.DIRTYPE, "link": tarfile.SYMTYPE}


def _archive(root: isvgen.Root, timer: Path) -> bytes:
    """The same files give the same bytes."""
    content, first_name = io.BytesIO(), dict[Path, str]()
    with tarfile.open(fileobj=content, mode="w", format=tarfile.GNU_FORMAT) as archive:
        for path, entry in (*root.walk(), (TIMER, isvgen.Entry("file", timer))):
            if path.split("/")[1] in MADE_BY_THE_RUNNER:
                continue
            member = tarfile.TarInfo(path.lstrip("/"))
            member.type, member.linkname = TAR_TYPES[entry.kind], entry.target
            member.mode, (member.uid, member.gid) = entry.mode, entry.owner
            if member.isreg() and first_name.setdefault(entry.source, member.name) != member.name:
                member.type, member.linkname = tarfile.LNKTYPE, first_name[entry.source]
            member.size = entry.source.stat().st_size if member.isreg() else 0
            if content.tell() + member.size > PAYLOAD_LIMIT:
                raise InputError(f"{root.name} has more files than fit: {PAYLOAD_LIMIT >> 20} MB")
            archive.addfile(member, io.BytesIO(entry.source.read_bytes() if member.size else b""))
    return content.getvalue()


def image_workload(path: Path, command: Sequence[str] = ()) -> ImageWorkload:
    """Its one test, `command`, runs the command, or else the image's own, to its end."""
    with isvgen.open_root(path) as root, tempfile.TemporaryDirectory() as scratch:
        if not (words := list(command) or [*root.entrypoint, *root.arguments]):
            raise InputError(f"{path} does not say what to run; give --command")
        program, analysed = root.find_program(words[0]), isvgen.programs_of_command(root, words)
        rootfs.add_compiled([WORKLOADS / "image/timed.c"], timer := Path(scratch, "timed"))
        archive = _archive(root, timer)
    entry = cached("rootfs", [archive], lambda out: (out / "root.tar").write_bytes(archive), "")
    environment = (f"{k}={v}" for k, v in root.environment.items() if not k.startswith("/"))
    return ImageWorkload(
        name="image",
        folder=entry,
        statistic="mean",
        command=[TIMER, root.working_folder, *environment, program, *words[1:]],
        sizes={
            name: Size(time_limit_minutes=TIME_LIMIT_MINUTES[name], tests={"command": samples})
            for name, samples in SAMPLES.items()
        },
        archive=entry / "root.tar",
        analysed=analysed,
    )
