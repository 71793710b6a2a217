# SPDX-License-Identifier: BSD-3-Clause
"""A hash of the extension's sources. A gem5 binary carries the one it was made from."""

import hashlib
from pathlib import Path

SUFFIXES = {".cc", ".h", ".hh", ".py"}


def fingerprint(project: Path) -> str:
    total = hashlib.sha256()
    for folder in ("gem5-ext", "hw"):
        for path in sorted((project / folder).rglob("*")):
            if path.suffix in SUFFIXES:
                total.update(f"{path.relative_to(project)}\0{path.stat().st_size}\0".encode())
                total.update(path.read_bytes())
    return total.hexdigest()[:16]
