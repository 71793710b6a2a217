"""What `--neighbour` names: a workload or an image, and how many of it."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from perspective_sim.config import reader
from perspective_sim.config.workload import (
    ImageWorkload,
    Workload,
    built_in_workloads,
    load_workload,
)
from perspective_sim.errors import InputError
from perspective_sim.guest.images.runtime import image_workload

MOST_NEIGHBOURS = 127
COUNTED = re.compile(r"(.+):(\d{1,9})")


def _load(word: str) -> Workload:
    path = Path(word)
    is_ours = not reader.is_path(word) and word.lower() in built_in_workloads()
    is_workload = is_ours or path.suffix.lower() == ".toml" or (path / "workload.toml").is_file()
    if is_workload or not path.exists():
        return load_workload(word)
    return image_workload(path).model_copy(update={"is_neighbour": True})


def load_neighbours(given: Iterable[str]) -> list[Workload]:
    counted = []
    for word in given:
        found = None if Path(word).exists() else COUNTED.fullmatch(word)
        counted.append((found[1], int(found[2])) if found else (word, 1))
    if (total := sum(count for _, count in counted)) > MOST_NEIGHBOURS:
        raise InputError(f"there are {total} neighbours; the limit is {MOST_NEIGHBOURS}")
    return [each for word, count in counted for each in [_load(word)] * count]


def usual_size(workload: Workload, neighbours: Sequence[Workload]) -> str:
    """Linux lets a task that has slept run first for milliseconds, and `quick` is over by then."""
    return "quick-x8" if neighbours and not isinstance(workload, ImageWorkload) else "quick"
