"""Where Linux comes from: one of Debian's source packages, or the user's own tree.

Builds happen in a working tree in the cache, so the user's is only ever read.
"""

import json
import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from perspective_sim.build import debian, tools
from perspective_sim.build.store import cached, digest
from perspective_sim.config.kernel import RELEASES_IN_WORDS, USUAL_LINUX
from perspective_sim.errors import InputError
from perspective_sim.files import read_text, write_whole

DEBIAN_RELEASE_WITH = {USUAL_LINUX: debian.RELEASE, "5.10": debian.PREVIOUS, "6.12": debian.NEXT}
ORIGINALS = ".originals"  # in a working tree: the patched files as they were
ADDED = ".added"  # likewise: the names of the files that Linux itself lacks
MAX_FILES = 200_000

Listing = dict[str, list[int]]  # each file's size and time, by its path in the tree


def added_to(tree: Path) -> set[str]:
    return set((tree / ADDED).read_text().splitlines()) if (tree / ADDED).exists() else set()


@dataclass(frozen=True)
class Packaged:
    release: str

    @property
    def package(self) -> debian.Packages:
        name = f"linux-source-{self.release}"
        return debian.without_dependencies(name, release=DEBIAN_RELEASE_WITH[self.release])

    @property
    def fingerprint(self) -> str:
        return self.package.versions

    def working_tree(self) -> Path:
        tarball = self.package.root / f"usr/src/linux-source-{self.release}.tar.xz"
        return cached(
            "linux-tree",
            [self.fingerprint],
            lambda out: tools.run("tar", "-xf", tarball, "--strip-components=1", "-C", out),
            "Unpacking the Linux sources",
        )

    def refresh(self, tree: Path) -> None:
        """A package never changes."""


@dataclass(frozen=True)
class OwnTree:
    folder: Path
    release: str
    listing: Listing

    @property
    def fingerprint(self) -> str:
        return digest([str(self.folder), json.dumps(self.listing, sort_keys=True)])

    def working_tree(self) -> Path:
        return cached("linux-tree", [str(self.folder)], lambda _: None, "")

    def refresh(self, tree: Path) -> None:
        """Copy what has changed since the last build, so that `make` rebuilds only that."""
        record = tree / ".copied.json"
        copied: Listing = json.loads(record.read_text()) if record.exists() else {}
        names = sorted(copied.keys() | self.listing.keys())
        changed = [name for name in names if copied.get(name) != self.listing.get(name)]
        # All removals first, and parents before what is in them: a link may have become a folder.
        for stale in (top / name for name in changed for top in (tree, tree / ORIGINALS)):
            if stale.is_dir() and not stale.is_symlink():
                shutil.rmtree(stale)
            elif os.path.lexists(stale):
                stale.unlink()
        for name in (name for name in changed if name in self.listing):
            (tree / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(self.folder / name, tree / name, follow_symlinks=False)
        write_whole(tree / ADDED, "\n".join(sorted(added_to(tree) - set(changed))))
        write_whole(record, json.dumps(self.listing))


Source = Packaged | OwnTree


def _listing(folder: Path) -> Listing:
    listing: Listing = {}
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        links = [name for name in folders if Path(parent, name).is_symlink()]
        for path in (Path(parent, name) for name in files + links if not name.startswith(".")):
            status = path.stat() if path.is_file() else path.lstat()  # a build reads through links
            listing[str(path.relative_to(folder))] = [status.st_size, status.st_mtime_ns]
        if len(listing) > MAX_FILES:
            raise InputError(f"{folder} has more than {MAX_FILES:,} files")
    return listing


def release_of(linux: str) -> str:
    """Raises InputError unless it is a release, or a clean tree of one."""
    if linux in DEBIAN_RELEASE_WITH:
        return linux
    folder = Path(linux)
    if not (folder / "Makefile").is_file():
        raise InputError(f"{folder} is no Linux tree: give a tree's folder, or {RELEASES_IN_WORDS}")
    makefile = read_text(folder / "Makefile", 1 << 20)
    release = ".".join(re.findall(r"^(?:VERSION|PATCHLEVEL) *= *(\d+)", makefile, re.MULTILINE))
    if release not in DEBIAN_RELEASE_WITH:
        said = release or "nothing"
        raise InputError(f"{folder} is not Linux {RELEASES_IN_WORDS}: its Makefile says {said}")
    if (folder / "include/config").exists():
        raise InputError(f"{folder} has been built in: run `make mrproper` there, or give a copy")
    return release


def source_of(linux: str) -> Source:
    """A release, or the folder of a tree."""
    if linux in DEBIAN_RELEASE_WITH:
        return Packaged(linux)
    return OwnTree(Path(linux), release_of(linux), _listing(Path(linux)))
