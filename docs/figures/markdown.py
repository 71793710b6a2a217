"""Numbers, tables and paragraphs as the manual writes them."""

import re
import textwrap
from collections.abc import Collection, Iterable, Sequence

from perspective_sim.results.repeats import Estimate

WIDTH = 120
GLUE = "\N{NO-BREAK SPACE}"


def number(value: float | Estimate, style: str = ".1f") -> str:
    return format(value, f"z{style}").replace("-", "\N{MINUS SIGN}")


def span(values: Iterable[float], style: str = ".1f") -> str:
    """From the least to the greatest, or one number if those look the same."""
    ordered = sorted(values)
    return " to ".join(dict.fromkeys(number(end, style) for end in (ordered[0], ordered[-1])))


def code(name: str) -> str:
    return f"`{name}`"


def listed(words: Iterable[str]) -> str:
    *others, last = words
    return f"{', '.join(others)} and {last}" if others else last


def workload_name(workload: str) -> str:
    return "LEBench" if workload == "lebench" else workload


def table(
    headings: Sequence[str], rows: Iterable[Sequence[str]], text_columns: Collection[int] = (0,)
) -> str:
    """The columns that are not of text are aligned to the right."""

    def line(cells: Sequence[str]) -> str:
        if len(cells) != len(headings):
            raise ValueError(f"the row {cells} does not fit the headings {headings}")
        return "|" + "".join(f" {cell} |" if cell else " |" for cell in cells)

    rule = "".join("---|" if index in text_columns else "--:|" for index in range(len(headings)))
    return "\n".join([line(headings), f"|{rule}", *map(line, rows)])


def claims(*rows: Sequence[str]) -> str:
    """The verdicts are judgements, and are not computed."""
    return table(["claim", "the paper", "ours", "does it hold?"], rows, text_columns=range(4))


def paragraph(text: str, marker: str = "") -> str:
    """Wrapped, but never inside a piece of code."""
    unbroken = re.sub("`[^`]*`", lambda piece: piece[0].replace(" ", GLUE), " ".join(text.split()))
    return textwrap.fill(
        unbroken,
        WIDTH,
        initial_indent=marker,
        subsequent_indent=" " * len(marker),
        break_long_words=False,
        break_on_hyphens=False,
    ).replace(GLUE, " ")


def bullets(*items: str) -> str:
    return "\n".join(paragraph(item, "- ") for item in items)
