"""Where the project's sources are, and where its outputs go."""

import os
from pathlib import Path

from platformdirs import user_cache_path

PACKAGE = Path(__file__).resolve().parent
# A wheel carries a copy of the folders that a checkout has beside the package.
ROOT = PACKAGE / "share" if (PACKAGE / "share").is_dir() else PACKAGE.parent
CONFIGS = ROOT / "configs"
GEM5_EXT = ROOT / "gem5-ext"
HW = ROOT / "hw"
LINUX_PATCHES = ROOT / "linux-patches"
QEMU_EXT = ROOT / "qemu-ext"
WORKLOADS = ROOT / "workloads"


def cache_dir() -> Path:
    if chosen := os.environ.get("PERSPECTIVE_CACHE"):
        return Path(chosen).resolve()
    return user_cache_path("perspective")
