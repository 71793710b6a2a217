"""The patches and new files of a kernel, and bringing a working tree to them.

The tree is kept between builds and only files that differ are rewritten, so `make` rebuilds
little after an edit.
"""

import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from perspective_sim.build import tools
from perspective_sim.build.kernel.source import ADDED, ORIGINALS, added_to
from perspective_sim.build.store import Input, files_below
from perspective_sim.config.kernel import USUAL_LINUX, KernelSpec
from perspective_sim.errors import BuildError, InputError
from perspective_sim.files import read_text, write_whole
from perspective_sim.paths import HW, LINUX_PATCHES

ABI_HEADER = {"arch/x86/include/asm/perspective_abi.h": HW / "abi.h"}
MAX_PATCH_BYTES = 64 << 20
# The lines that name a file, in unified and context diffs and in git's.
FILE_HEADER = re.compile(r"^(?:---|\+\+\+|\*\*\*|diff --git) (.+)", re.MULTILINE)


def _names_in(patch: str) -> Iterator[str]:
    """All that it may change, and perhaps more: a name may have spaces, or a date after it."""
    for header in FILE_HEADER.findall(patch):
        for path in (header.partition("\t")[0], *header.split()):
            yield path.partition("/")[2]


def _names_below(folder: Path) -> set[str]:
    return {str(path.relative_to(folder)) for path in files_below(folder)}


def _copy_if_changed(source: Path, target: Path) -> None:
    content = source.read_bytes()
    if not target.exists() or target.read_bytes() != content:
        target.parent.mkdir(parents=True, exist_ok=True)
        if target.is_symlink():  # into the user's own tree, which we never change
            target.unlink()
        write_whole(target, content)
        target.chmod(source.stat().st_mode | 0o600)


def _keep_originals(tree: Path, names: Iterable[str]) -> None:
    """Of those that are Linux's own."""
    for name in set(names) - added_to(tree):
        is_inside = not name.startswith("/") and ".." not in Path(name).parts
        if is_inside and (tree / name).is_file() and not (tree / ORIGINALS / name).exists():
            _copy_if_changed(tree / name, tree / ORIGINALS / name)
            shutil.copystat(tree / name, tree / ORIGINALS / name)


@dataclass(frozen=True)
class Series:
    files: Mapping[str, Path]  # by their names in the tree
    patches: Sequence[Path]  # applied after the files are in place

    def inputs(self) -> list[Input]:
        return [
            repr(sorted(self.files)),
            *(self.files[n] for n in sorted(self.files)),
            *self.patches,
        ]

    def without(self, prefixes: tuple[str, ...]) -> "Series":
        kept = {name: path for name, path in self.files.items() if not name.startswith(prefixes)}
        return Series(kept, self.patches)

    def stage(self, tree: Path, staging: Path) -> None:
        """Fill a folder with the files that differ from Linux's own, as they should be."""
        texts = {patch: read_text(patch, MAX_PATCH_BYTES) for patch in self.patches}
        for patch, text in texts.items():
            if not text.strip():
                raise InputError(f"{patch} is empty")
            _keep_originals(tree, _names_in(text))
        for name in _names_below(tree / ORIGINALS):
            _copy_if_changed(tree / ORIGINALS / name, staging / name)
        for name, path in self.files.items():
            _copy_if_changed(path, staging / name)
        for patch, text in texts.items():
            try:
                # Ours are tested to follow stable updates. Another's could land in a wrong place.
                fuzz = "--fuzz=2" if patch.is_relative_to(LINUX_PATCHES) else "--fuzz=0"
                unasked = ("--batch", "--forward", "--no-backup-if-mismatch")
                tools.run("patch", "-p1", fuzz, *unasked, cwd=staging, stdin=text)
            except BuildError as error:
                raise BuildError(f"{patch.name} does not fit this Linux tree: {error}") from error

    def apply(self, tree: Path) -> None:
        """From any earlier state of the tree. The caller holds its lock."""
        with tempfile.TemporaryDirectory() as scratch:
            staging = Path(scratch)
            self.stage(tree, staging)
            wanted = _names_below(staging)
            _keep_originals(tree, wanted)
            originals = _names_below(tree / ORIGINALS)
            for name in (added_to(tree) | originals) - wanted:
                (tree / name).unlink(missing_ok=True)
            write_whole(tree / ADDED, "\n".join(sorted(wanted - originals)))
            for name in wanted:
                _copy_if_changed(staging / name, tree / name)


def _patches_in(paths: Iterable[Path]) -> Iterator[Path]:
    for path in paths:
        found = sorted(path.glob("*.patch")) if path.is_dir() else [path]
        if not found:
            raise InputError(f"the folder {path} has no *.patch")
        yield from found


def of(release: str, spec: KernelSpec) -> Series:
    """Perspective's, and then the spec's own. A port's files replace the usual ones."""
    ours = LINUX_PATCHES if release == USUAL_LINUX else LINUX_PATCHES / release
    files = dict(ABI_HEADER)
    for folder in (LINUX_PATCHES / "src", ours / "src", *spec.sources):
        if not folder.is_dir():
            raise InputError(f"{folder} is no folder of kernel sources")
        files |= {name: folder / name for name in _names_below(folder)}
    return Series(files, list(_patches_in([ours / "patches", *spec.patches])))
