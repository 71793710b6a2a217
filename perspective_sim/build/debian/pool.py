"""One exact file of Debian's: how it is recorded, and how it is got again."""

import re
import time
from collections.abc import Iterable, Sequence
from email.parser import HeaderParser
from pathlib import Path
from typing import Annotated, NamedTuple, Self

from pydantic import StringConstraints

from perspective_sim.build import host
from perspective_sim.build.debian import apt, suites
from perspective_sim.build.store import file_hash
from perspective_sim.errors import BuildError
from perspective_sim.files import write_whole

SOURCE = "source"  # the version of an upstream tarball, whose name tells the rest
_WORD = r"[A-Za-z0-9][A-Za-z0-9_.+~:-]*"
Line = Annotated[
    str,
    StringConstraints(
        pattern=rf"^{_WORD} {_WORD}( [0-9a-f]{{64}} [0-9]{{8}}T[0-9]{{6}}Z pool(/{_WORD})+)?$"
    ),
]


class Package(NamedTuple):
    """One that had left Debian's index when it was recorded has only a name and a version."""

    name: str
    version: str
    sha256: str = ""
    seen: str = ""  # a time at which Debian served it
    path: str = ""  # in a mirror

    @classmethod
    def of(cls, line: Line) -> Self:
        return cls(*line.split())

    def __str__(self) -> Line:
        return " ".join(self).rstrip()

    @property
    def title(self) -> str:
        return self.name if self.version == SOURCE else f"{self.name} {self.version}"


def parse(text: str) -> list[Package]:
    return [Package.of(line) for line in text.splitlines() if not line.startswith("#")]


def as_text(packages: Iterable[Package]) -> str:
    return "".join(f"{package}\n" for package in packages)


def overlaid(below: Iterable[Package], above: Iterable[Package]) -> list[Package]:
    """In the order of their files' names."""
    by_name = {package.name: package for package in (*below, *above)}
    return sorted(by_name.values(), key=lambda package: f"{package.name}_")


def _stamp(seconds: float) -> str:
    return time.strftime("%Y%m%dT%H%M%SZ", time.gmtime(seconds))


def of_tarball(file: Path) -> Package:
    source = file.name.partition("_")[0]
    folder = re.sub(r"^((lib)?.).*", r"\1", source)
    path = f"pool/main/{folder}/{source}/{file.name}"
    return Package(file.name, SOURCE, file_hash(file), _stamp(file.parent.stat().st_mtime), path)


def look_up(session: apt.Apt, packages: Sequence[Package]) -> list[Package]:
    """With the hash and the place of each that is in the session's suites."""
    shown, now = session.show([package.name for package in packages]), _stamp(time.time())
    listed = {
        (said["Package"], said["Version"]): (said["SHA256"], now, said["Filename"])
        for said in map(HeaderParser().parsestr, shown.strip().split("\n\n"))
    }
    return [Package(p.name, p.version, *listed.get((p.name, p.version), ())) for p in packages]


def download(package: Package) -> Path:
    """From a mirror while it has the file, and after that from Debian's archive or snapshots."""
    if not package.sha256:
        raise BuildError(f"{package.title}: its hash is not recorded, as Debian had replaced it")
    file = host.downloads() / package.sha256
    if file.is_file() and file_hash(file) == package.sha256:
        return file
    file.parent.mkdir(parents=True, exist_ok=True)
    security = package.path.startswith("pool/updates/")
    snapshot = f"{suites.SNAPSHOT}{suites.SECURITY * security}/{package.seen}"
    places = [*suites.places(security=security), snapshot]
    with apt.session(suites.RELEASE) as session:
        draft = session.home / "download"
        for place in places:
            draft.unlink(missing_ok=True)
            try:
                session.download(f"{place}/{package.path}", draft, package.sha256)
            except BuildError:
                continue
            # For a mirror that is a folder, apt makes a link.
            write_whole(file, draft.read_bytes())
            draft.unlink()
            return file
    raise BuildError(
        f"{package.title}: no {package.path} with the SHA-256 {package.sha256} "
        f"could be had from {', '.join(places)}"
    )


def download_all(packages: Iterable[Package]) -> list[str]:
    """Gives a sentence on each that could not be had."""
    problems = []
    for package in packages:
        try:
            download(package)
        except BuildError as error:
            problems.append(str(error))
    return problems
