"""Debian 12 packages, unpacked into the cache. This needs no root and leaves the system alone."""

import getpass
import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from perspective_sim.build import tools
from perspective_sim.build.store import cached
from perspective_sim.errors import BuildError
from perspective_sim.paths import cache_dir

RELEASE = "bookworm"
BACKPORTS = f"{RELEASE}-backports"
UNSTABLE = "sid"
PREVIOUS = "bullseye"
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


@dataclass(frozen=True)
class Packages:
    root: Path
    versions: str  # "name version", a line for each package unpacked


def sources_list(*, unstable: bool = False, previous: bool = False) -> str:
    """The mirror that the user named, or else the ones that this system's apt uses."""
    if mirror := os.environ.get("PERSPECTIVE_DEBIAN_MIRROR"):
        suites = {RELEASE: mirror}
    else:
        listing = tools.run(
            "apt-get",
            "indextargets",
            "--no-release-info",
            "--format",
            "$(RELEASE) $(REPO_URI)",
            "Component: main",
            "Identifier: Packages",
        )
        known: dict[str, str] = {}
        for line in listing.splitlines():
            suite, _, uri = line.partition(" ")
            known.setdefault(suite, uri)
        suites = {s: known[s] for s in (RELEASE, f"{RELEASE}-security") if s in known}
    if RELEASE not in suites:
        raise BuildError(
            f"apt has no source for Debian 12 ({RELEASE}); "
            "set PERSPECTIVE_DEBIAN_MIRROR to the address of a Debian mirror"
        )
    suites[BACKPORTS] = suites[RELEASE]
    lines = [("deb", suite) for suite in suites] + [("deb-src", BACKPORTS)]
    if unstable:
        suites, lines = {UNSTABLE: suites[RELEASE]}, [("deb", UNSTABLE)]
    options = f"arch=amd64 signed-by={KEYRING}"
    if previous:  # which gets no more updates, and so no fresh signatures
        suites = {s.replace(RELEASE, PREVIOUS): uri for s, uri in suites.items() if s != BACKPORTS}
        lines, options = [("deb", suite) for suite in suites], f"{options} check-valid-until=no"
    return "".join(f"{kind} [{options}] {suites[suite]} {suite} main\n" for kind, suite in lines)


def _write_apt_config(home: Path, downloads: Path, installed: Path, sources: str) -> Path:
    for folder in (home / "lists/partial", home / "empty", downloads / "partial"):
        folder.mkdir(parents=True, exist_ok=True)
    (home / "sources.list").write_text(sources)
    settings = {
        "Dir::Etc::SourceList": home / "sources.list",
        "Dir::Etc::SourceParts": home / "empty",
        "Dir::Etc::Preferences": os.devnull,
        "Dir::Etc::PreferencesParts": home / "empty",
        "Dir::State": home,
        "Dir::State::Lists": home / "lists",
        "Dir::State::status": installed,
        "Dir::Cache": home,
        "Dir::Cache::Archives": downloads,
        "Acquire::Languages": "none",
        "Acquire::Retries": "3",
        "APT::Install-Recommends": "false",
        "APT::Sandbox::User": getpass.getuser(),
        "Debug::NoLocking": "true",
    }
    hooks = ("Pre-Invoke", "Post-Invoke", "Post-Invoke-Success")  # these expect root
    config = home / "apt.conf"
    config.write_text(
        "".join(f"#clear APT::Update::{hook};\n" for hook in hooks)
        + "".join(f'{name} "{value}";\n' for name, value in settings.items())
    )
    return config


def _unpack(out: Path, installed: Path, apt_arguments: Sequence[str], release: str) -> None:
    home, downloads = cache_dir() / "apt" / release, out / "downloads"
    sources = sources_list(unstable=release == UNSTABLE, previous=release == PREVIOUS)
    home.mkdir(parents=True, exist_ok=True)
    with FileLock(home / "in-use.lock"):
        config = _write_apt_config(home, downloads, installed, sources)
        tools.run("apt-get", "-c", config, "update", "--error-on=any")
        tools.run("apt-get", "-c", config, *apt_arguments, cwd=downloads)
    versions = []
    for deb in sorted(downloads.glob("*.deb")):
        tools.run("dpkg-deb", "--extract", deb, out / "root")
        versions.append(
            tools.run("dpkg-deb", "--show", "--showformat=${Package} ${Version}\n", deb)
        )
    for tarball in downloads.glob("*.orig.tar.*z"):
        (out / "root").mkdir(exist_ok=True)
        versions.append(f"{tarball.rename(out / 'root' / tarball.name).name}\n")
    (out / "versions").write_text("".join(versions))
    shutil.rmtree(downloads)


def _fetch(
    names: Sequence[str], installed: Path, *apt_command: str, release: str = RELEASE
) -> Packages:
    arguments = [*apt_command, "--", *sorted(names)]
    entry = cached(
        "debian",
        [release, str(installed), *arguments],
        lambda out: _unpack(out, installed, arguments, release),
        f"Fetching {', '.join(names)} from Debian",
    )
    return Packages(entry / "root", (entry / "versions").read_text())


def without_dependencies(*names: str, release: str = RELEASE) -> Packages:
    """These packages, without their dependencies."""
    return _fetch(names, Path(os.devnull), "download", release=release)


def for_guest(*names: str) -> Packages:
    """These packages and all that they depend on."""
    return _fetch(names, Path(os.devnull), "install", "--download-only", "--yes")


def from_unstable(*names: str) -> Packages:
    """These packages and all that they depend on, down to their own C library."""
    return _fetch(names, Path(os.devnull), "install", "--download-only", "--yes", release=UNSTABLE)


def backports_for_host(*names: str) -> Packages:
    """These backports, and the dependencies that this system lacks."""
    command = ("install", "--download-only", "--reinstall", "--yes", "--target-release", BACKPORTS)
    return _fetch(names, Path("/var/lib/dpkg/status"), *command)


def backport_source(name: str) -> Packages:
    """The upstream tarball of a backport, still packed."""
    return _fetch(
        [f"{name}/{BACKPORTS}"], Path(os.devnull), "source", "--download-only", "--tar-only"
    )
