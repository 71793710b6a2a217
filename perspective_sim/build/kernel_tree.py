"""A Linux source tree with Perspective applied.

The tree is kept between builds and only files that differ are rewritten, so `make` rebuilds
little after an edit to linux-patches/.
"""

import re
import shutil
import tempfile
from pathlib import Path

from perspective_sim.build import debian, kernel_source, tools
from perspective_sim.build.store import files_below
from perspective_sim.errors import BuildError
from perspective_sim.files import write_whole
from perspective_sim.paths import HW, LINUX_PATCHES

SOURCE_PACKAGE = f"linux-source-{kernel_source.USUAL}"
PATCHES = LINUX_PATCHES / "patches"
NEW_FILES = LINUX_PATCHES / "src"
ABI_HEADER = HW / "abi.h"
ABI_HEADER_IN_TREE = "arch/x86/include/asm/perspective_abi.h"


def source() -> debian.Packages:
    return debian.without_dependencies(SOURCE_PACKAGE)


def unpacked() -> Path:
    """The working tree. Hold its lock before you call `apply` or build in it."""
    return kernel_source.chosen().working_tree()


def parts_for(release: str) -> tuple[Path, list[Path]]:
    """The patches, and the folders of new files. A backport's files replace the usual ones."""
    if release == kernel_source.USUAL:
        return PATCHES, [NEW_FILES]
    return LINUX_PATCHES / release / "patches", [NEW_FILES, LINUX_PATCHES / release / "src"]


def _replace_if_changed(path: Path, content: bytes) -> None:
    if not path.exists() or path.read_bytes() != content:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.is_symlink():  # into the user's own tree, which we never change
            path.unlink()
        write_whole(path, content)


def apply(tree: Path, release: str = kernel_source.USUAL) -> None:
    """Bring the tree to upstream plus the current patches and new files, from any earlier state."""
    originals, added_list = tree / kernel_source.ORIGINALS, tree / ".added"
    series, folders = parts_for(release)
    patches = sorted(series.glob("*.patch"))
    for patch in patches:
        for name in re.findall(r"^--- a/(\S+)", patch.read_text(), re.MULTILINE):
            if not (tree / name).is_file():
                raise BuildError(f"this Linux tree has no {name}, which {patch.name} changes")
            if not (originals / name).exists():
                _replace_if_changed(originals / name, (tree / name).read_bytes())

    added = {str(path.relative_to(top)): path for top in folders for path in files_below(top)}
    added[ABI_HEADER_IN_TREE] = ABI_HEADER
    if added_list.exists():
        for name in set(added_list.read_text().splitlines()) - set(added):
            (tree / name).unlink(missing_ok=True)
    added_list.write_text("\n".join(added))
    for name, path in added.items():
        _replace_if_changed(tree / name, path.read_bytes())

    with tempfile.TemporaryDirectory() as scratch:
        staging = Path(shutil.copytree(originals, Path(scratch) / "tree"))
        for patch in patches:
            try:
                unasked = ("--batch", "--forward", "--no-backup-if-mismatch")
                tools.run("patch", "-p1", *unasked, "-i", patch, cwd=staging)
            except BuildError as error:
                raise BuildError(f"{patch.name} does not fit this Linux tree: {error}") from error
        for path in files_below(staging):
            _replace_if_changed(tree / path.relative_to(staging), path.read_bytes())
