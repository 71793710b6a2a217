"""Debian's cloud kernel, as its own packages have it."""

import difflib
import lzma
from collections.abc import Iterable
from pathlib import Path

from isvgen.module import Module
from perspective_sim.build import debian
from perspective_sim.config.kernel import USUAL_LINUX
from perspective_sim.errors import InputError

FLAVOUR = "cloud-amd64"


def config_package() -> debian.Packages:
    return debian.without_dependencies(f"linux-config-{USUAL_LINUX}")


def cloud_config() -> str:
    folder = config_package().root / f"usr/src/linux-config-{USUAL_LINUX}"
    return lzma.decompress((folder / f"config.amd64_none_{FLAVOUR}.xz").read_bytes()).decode()


def debug_vmlinux() -> Path:
    """With debug information, and with its modules where isvgen looks for them."""
    root = debian.for_guest(f"linux-image-{FLAVOUR}-dbg").root
    [vmlinux] = root.glob("usr/lib/debug/boot/vmlinux-*")
    return vmlinux


def image_package() -> debian.Packages:
    """Its dependencies bring today's release, whose name changes."""
    return debian.for_guest(f"linux-image-{FLAVOUR}")


def modules_for(names: Iterable[str]) -> list[str]:
    """Those modules and all that they need, in an order that loads: the path of each in a tree."""
    [top] = image_package().root.glob("lib/modules/*/kernel")
    files = {path.stem.replace("-", "_"): path for path in top.rglob("*.ko")}
    ordered: dict[Path, None] = {}

    def add(name: str) -> None:
        if not (path := files.get(name.lower().replace("-", "_"))):
            near = difflib.get_close_matches(name, files, n=1)
            hint = f"; did you mean {near[0]!r}?" if near else ""
            raise InputError(f"Debian's cloud kernel has no module {name!r}{hint}")
        if path not in ordered:
            for needed in filter(None, Module(path).info.get("depends", "").split(",")):
                add(needed)
            ordered[path] = None

    for name in sorted(names):
        add(name)
    return [str(path.relative_to(top)) for path in ordered]
