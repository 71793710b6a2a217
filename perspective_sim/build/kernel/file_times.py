"""The times of the files that a series changes, as one folder of objects needs them.

All kernels share one working tree, and `make` goes by times. Without this, applying and undoing
one scheme's patch to a common header would rebuild every other kernel whole.
"""

import json
import os
from pathlib import Path

from perspective_sim.build.kernel.source import ORIGINALS, added_to
from perspective_sim.build.store import file_hash, files_below
from perspective_sim.files import write_whole

RECORD = ".sources.json"  # among the objects: each file's hash and time when `make` last ran


def _originals(tree: Path) -> dict[str, Path]:
    return {str(p.relative_to(tree / ORIGINALS)): p for p in files_below(tree / ORIGINALS)}


def _seen_by(objects: Path) -> dict[str, tuple[str, int]]:
    # Before any series changed a file, the objects saw Linux's own.
    originals, record = _originals(objects.parent), objects / RECORD
    seen = {name: (file_hash(path), path.stat().st_mtime_ns) for name, path in originals.items()}
    return seen | (json.loads(record.read_text()) if record.exists() else {})


def changed_for(objects: Path) -> list[str]:
    """The files that these objects saw with another content than the tree has now."""
    paths = ((name, objects.parent / name, then) for name, (then, _) in _seen_by(objects).items())
    return [name for name, path, then in paths if path.exists() and file_hash(path) != then]


def set_for(objects: Path) -> None:
    """A file is as old as it was for these objects if it is the same, and new if it is not."""
    tree, record, seen = objects.parent, objects / RECORD, _seen_by(objects)
    now = {}
    for name in sorted(added_to(tree) | _originals(tree).keys()):
        if (path := tree / name).exists():
            content = file_hash(path)
            earlier, time = seen.get(name, (None, 0))
            if content == earlier:
                os.utime(path, ns=(time, time))
            else:
                path.touch()
            now[name] = (content, path.stat().st_mtime_ns)
    write_whole(record, json.dumps(now))
