"""Virtual Ghost's schemes, beside tables 1 and 2 of Dong et al. (HASP 2018)."""

import csv
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from . import stored
from .markdown import code, number, table

# Times the native kernel's, on LMBench and on Postmark.
PAPER = {
    "ghost-bounds": (2.0, 1.63),
    "ghost-empx": (2.3, 2.11),
    "ghost-mask": (2.4, 2.43),
    "ghost-spaces": (3.7, 1.58),
    "ghost-lfence": (4.5, 4.46),
}
WORKLOADS = {"lebench": "LMBench", "mailbox": "Postmark"}  # and the paper's nearest
KINDS = ("per-cpu", "inline", "assembly", "alternative")


def _ranked(figures: Mapping[str, float], scheme: str) -> str:
    return f"({sorted(figures, key=figures.__getitem__).index(scheme) + 1})"


def costs() -> str:
    def cells(scheme: str, index: int, workload: str) -> list[str]:
        folder = f"ghost/main/{workload}"
        ours = {name: stored.mean(folder, name) for name in stored.schemes(folder) if name in PAPER}
        theirs = {name: 100 * (PAPER[name][index] - 1) for name in ours}
        if scheme not in ours:
            return ["not measured", number(100 * (PAPER[scheme][index] - 1), ".0f")]
        return [
            f"{number(ours[scheme], '.0f')} {_ranked(ours, scheme)}",
            f"{number(theirs[scheme], '.0f')} {_ranked(theirs, scheme)}",
        ]

    rows = (
        [code(name), *(cell for each in enumerate(WORKLOADS) for cell in cells(name, *each))]
        for name in PAPER
    )
    headings = (text for w, near in WORKLOADS.items() for text in (code(w), f"the paper's {near}"))
    return table(["overhead in % (rank)", *headings], rows)


def escapes() -> str:
    def row(path: Path) -> list[str]:
        counts = Counter[str]()
        with path.open(newline="") as file:
            for place in csv.DictReader(file):
                counts[place["kind"]] += int(place["accesses"])
        return [code(path.stem), *(f"{counts[kind]:,}" for kind in KINDS)]

    files = sorted((stored.RESULTS / "ghost/escapes").glob("*.csv"))
    return table(["unchecked accesses", *map(code, KINDS)], map(row, files))
