"""Unpacking Debian's packages into the cache: today's for a request, or exact ones."""

import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from perspective_sim.build import host, tools
from perspective_sim.build.debian import apt, pool, suites
from perspective_sim.build.debian.pool import Package
from perspective_sim.build.store import cached, entry_of
from perspective_sim.errors import BuildError

ALONE = ("download",)
WITH_DEPENDENCIES = ("install", "--download-only", "--yes")
UPSTREAM = ("source", "--download-only", "--tar-only")
LISTING = "packages"  # a file with a Package on each line


@dataclass(frozen=True)
class Request:
    names: tuple[str, ...]
    command: tuple[str, ...]  # for apt-get
    release: str = suites.RELEASE
    for_host: bool = False  # so a Debian 12 needs only the dependencies that it lacks
    runtime: tuple[str, ...] = ()  # further packages, which every Debian 12 has

    @property
    def is_beside_system(self) -> bool:
        return self.for_host and host.is_debian_12()

    @property
    def arguments(self) -> list[str]:
        runtime = () if self.is_beside_system else self.runtime
        return [*self.command, "--", *sorted((*self.names, *runtime))]

    @property
    def suites(self) -> list[str]:
        """No more than it needs, so that a suite that is gone breaks nothing else."""
        backported = any(word.endswith(suites.BACKPORTS) for word in self.arguments)
        return suites.with_security(self.release) + [suites.BACKPORTS] * backported

    @property
    def installed(self) -> Path:
        return Path("/var/lib/dpkg/status") if self.is_beside_system else apt.NOTHING_INSTALLED

    @property
    def key(self) -> list[str]:
        return [self.release, str(self.installed), *self.arguments]

    @property
    def label(self) -> str:
        """What a result records it as."""
        return f"{self.release}: {self.command[0]} {' '.join(sorted(self.names))}"


def described(packages: Sequence[Package], release: str, among: Sequence[str]) -> list[Package]:
    """With their hashes, as far as those suites have them and can be reached."""

    def look_up(out: Path) -> None:
        with apt.session(release) as session:
            session.read_suites(among)
            (out / LISTING).write_text(pool.as_text(pool.look_up(session, packages)))

    try:
        entry = cached("debian", [LISTING, *among, pool.as_text(packages)], look_up, "")
    except BuildError:
        return list(packages)
    return pool.parse((entry / LISTING).read_text())


@dataclass(frozen=True)
class Packages:
    entry: Path
    request: Request

    @property
    def root(self) -> Path:
        return self.entry / "root"

    @property
    def versions(self) -> str:
        """A line for each package, with its name and its version."""
        return (self.entry / "versions").read_text()

    def files(self) -> list[Package]:
        if (self.entry / LISTING).exists():
            return pool.parse((self.entry / LISTING).read_text())
        if self.request.command == UPSTREAM:
            return [pool.of_tarball(file) for file in sorted(self.root.iterdir())]
        return described(pool.parse(self.versions), self.request.release, self.request.suites)


def _unpack(out: Path, files: Iterable[tuple[Package, Path]]) -> None:
    (out / "root").mkdir()
    versions = []
    for package, file in files:
        if package.version == pool.SOURCE:
            shutil.copy(file, out / "root" / package.name)
        else:
            tools.run("dpkg-deb", "--extract", file, out / "root")
        versions.append(f"{package.title}\n")
    (out / "versions").write_text("".join(versions))


def _fetch(out: Path, request: Request) -> None:
    downloads, source = out / "downloads", request.command == UPSTREAM
    with apt.session(request.release) as session:
        session.read_suites(request.suites, ("deb", "deb-src") if source else ("deb",))
        session.get(*request.arguments, into=downloads, installed=request.installed)
        files = sorted(downloads.glob("*.orig.tar.*z" if source else "*.deb"))
        if source:
            packages = [pool.of_tarball(file) for file in files]
        else:
            show = ("dpkg-deb", "--show", "--showformat=${Package} ${Version}")
            packages = pool.look_up(session, [Package.of(tools.run(*show, f)) for f in files])
    _unpack(out, zip(packages, files, strict=True))
    (out / LISTING).write_text(pool.as_text(packages))
    shutil.rmtree(downloads)


def is_cached(request: Request) -> bool:
    return entry_of("debian", request.key).is_dir()


def todays(request: Request) -> Packages:
    """As Debian had them when they were first asked for."""
    doing = f"Fetching {', '.join(request.names)} from Debian"
    return Packages(cached("debian", request.key, lambda out: _fetch(out, request), doing), request)


def exactly(request: Request, packages: Sequence[Package]) -> Packages:
    def make(out: Path) -> None:
        host.private_root()  # for dpkg-deb
        _unpack(out, ((package, pool.download(package)) for package in packages))
        (out / LISTING).write_text(pool.as_text(packages))

    hashes = [package.sha256 for package in packages]
    return Packages(cached("debian", ["exactly", *hashes], make, ""), request)
