"""The sizes and looks of every figure."""

from contextlib import AbstractContextManager
from dataclasses import dataclass

import matplotlib
from matplotlib.axes import Axes

# One column and both, in the two-column templates of ACM, IEEE and USENIX.
COLUMN_INCHES = 3.33
PAGE_INCHES = 7.0
FONT_POINTS = 7

# Okabe and Ito's, which colour-blind readers can tell apart, dark and light in turn.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#f0e442", "#d55e00", "#56b4e9", "#cc79a7", "#dddddd")
# For grey print.
HATCHES = (
    *("", "//////", "|||", "\\" * 6, "xxxxx", "------", "xx"),
    *("||||||", "+++++", "///", "--", "\\" * 3, "++"),
)
MARKERS = "osD^vPX"
DASHES = ("solid", "dashed", "dotted")
DISTINCT_LOOKS = len(HATCHES)


@dataclass(frozen=True)
class Look:
    colour: str
    hatch: str
    marker: str
    dashes: str


def look(number: int) -> Look:
    return Look(*(each[number % len(each)] for each in (COLOURS, HATCHES, MARKERS, DASHES)))


def settings() -> AbstractContextManager[None]:
    """Text stays text, and nothing in a file is random."""
    return matplotlib.rc_context(
        {
            "text.parse_math": False,
            "svg.hashsalt": "",
            "svg.fonttype": "none",
            "pdf.fonttype": 42,
            "font.size": FONT_POINTS,
            "hatch.linewidth": 0.4,
            "lines.linewidth": 1,
            "lines.markersize": 4,
            "axes.linewidth": 0.6,
        }
    )


def tidy(axes: Axes) -> None:
    axes.set_axisbelow(True)
    axes.grid(axis="y", color="#dddddd", linewidth=0.5)
    axes.spines[["top", "right"]].set_visible(False)
