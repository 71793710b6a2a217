"""Debian's packages, unpacked into the cache. This needs no root and leaves the system alone."""

import logging
from pathlib import Path

from perspective_sim.build.debian import apt, pins, unpacking
from perspective_sim.build.debian.suites import BACKPORTS, NEXT, PREVIOUS, RELEASE, UNSTABLE
from perspective_sim.build.debian.unpacking import (
    ALONE,
    UPSTREAM,
    WITH_DEPENDENCIES,
    Packages,
    Request,
)

__all__ = [
    "BACKPORTS",
    "NEXT",
    "PREVIOUS",
    "RELEASE",
    "UNSTABLE",
    "WITH_DEPENDENCIES",
    "Packages",
    "Request",
]

log = logging.getLogger(__name__)


def is_pinned(*requests: Request) -> bool:
    return any(map(pins.of, requests))


def is_cached(*requests: Request) -> bool:
    return any(map(unpacking.is_cached, requests))


def fetch(request: Request, otherwise: Request | None = None) -> Packages:
    """`otherwise` serves once a suite of the request's is gone."""
    choices = [request, otherwise] if otherwise else [request]
    for each in choices:
        if pinned := pins.of(each):
            return pinned.answer(each)
    try:
        return unpacking.todays(next(filter(unpacking.is_cached, choices), request))
    except apt.SuiteError as error:
        if otherwise is None or error.suite != BACKPORTS:
            raise
        log.info("%s\nTrying %s in its place", error, otherwise.release)
        return unpacking.todays(otherwise)


def without_dependencies(*names: str, release: str = RELEASE) -> Packages:
    """These packages, without their dependencies."""
    return fetch(Request(names, ALONE, release))


def for_guest(*names: str) -> Packages:
    """These packages and all that they depend on."""
    return fetch(Request(names, WITH_DEPENDENCIES))


def backports_for_host(*names: str, runtime: tuple[str, ...] = ()) -> tuple[Request, Request]:
    """With their dependencies. Else those of the next release, which they were backported from."""
    command = ("install", "--download-only", "--reinstall", "--yes", "--target-release", BACKPORTS)
    backports = Request(names, command, for_host=True, runtime=runtime)
    return backports, Request(names, WITH_DEPENDENCIES, NEXT, runtime=runtime)


def backport_source(name: str) -> Packages:
    """The upstream tarball of a backport, still packed."""
    return fetch(Request((f"{name}/{BACKPORTS}",), UPSTREAM), Request((name,), UPSTREAM, NEXT))


def starting(root: Path, program: Path) -> tuple[tuple[str, ...], dict[str, str]]:
    """The words and the variables that start a program that was unpacked with its libraries."""
    folders = [root / "usr/lib/x86_64-linux-gnu", root / "lib/x86_64-linux-gnu"]
    libraries = ":".join(map(str, folders))
    for loader in (folder / "ld-linux-x86-64.so.2" for folder in folders):
        if loader.exists():  # it came with a C library of its own
            return (str(loader), "--library-path", libraries, str(program)), {}
    return (str(program),), {"LD_LIBRARY_PATH": libraries}
