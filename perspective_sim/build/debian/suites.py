"""Debian's suites, and the places to look for each."""

import os

from perspective_sim.build import host, tools

RELEASE = "bookworm"
BACKPORTS = f"{RELEASE}-backports"
PREVIOUS = "bullseye"
NEXT = "trixie"
UNSTABLE = "sid"
SECURITY = "-security"  # ends the name of such a suite, and the address of its mirror

MIRROR_VARIABLE = "PERSPECTIVE_DEBIAN_MIRROR"
# The script debian-root has these three too.
DEBIAN = "http://deb.debian.org/debian"
ARCHIVE = "http://archive.debian.org/debian"  # where a suite goes when its support ends
SNAPSHOT = "http://snapshot.debian.org/archive/debian"  # every file that Debian has ever served


def with_security(release: str) -> list[str]:
    return [release] if release == UNSTABLE else [release, release + SECURITY]


def _of_this_system(suite: str) -> list[str]:
    if not host.is_debian_12():
        return []
    fields = ("Component: main", "Identifier: Packages", f"Release: {suite}")
    listing = ("indextargets", "--no-release-info", "--format", "$(REPO_URI)")
    return tools.run("apt-get", *listing, *fields).split()[:1]


def places(*, security: bool) -> list[str]:
    """The user's mirror or else the system's, and then Debian's own."""
    ending = SECURITY if security else ""
    if mirror := os.environ.get(MIRROR_VARIABLE, "").strip().rstrip("/"):
        first = [mirror + ending, mirror]
    else:
        first = _of_this_system(RELEASE + ending)
    every = (*first, DEBIAN + ending, ARCHIVE + ending)
    return list(dict.fromkeys(place.rstrip("/") for place in every))


def is_frozen(suite: str, place: str) -> bool:
    """Whether it gets no more updates, and so no fresh signatures."""
    return suite.startswith(PREVIOUS) or place.startswith(ARCHIVE)
