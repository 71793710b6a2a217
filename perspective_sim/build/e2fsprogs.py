"""Debian's e2fsprogs, unpacked in the cache. Its mke2fs reads a tar file, and so needs no root."""

from perspective_sim.build import debian

REQUESTS = debian.backports_for_host("e2fsprogs", "libarchive13")
# With these, the same files give the same bytes on every host.
SETTINGS = {"E2FSPROGS_FAKE_TIME": "1", "MKE2FS_CONFIG": "/dev/null", "LC_ALL": "C"}


def packages() -> debian.Packages:
    return debian.fetch(*REQUESTS)


def command(name: str) -> tuple[tuple[str, ...], dict[str, str]]:
    """The words that start one of its programs, and their whole environment."""
    root = packages().root
    words, environment = debian.starting(root, next(root.glob(f"**/sbin/{name}")))
    return words, environment | SETTINGS
