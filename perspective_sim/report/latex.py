"""A chart as floats to \\input in a two-column paper that has graphicx and booktabs."""

from collections.abc import Iterator

from perspective_sim.report import drawing, layout, style
from perspective_sim.report.chart import Chart

SPECIAL = {character: f"\\{character}" for character in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}


def _character(character: str) -> str:
    """pdfLaTeX stops at most of what is beyond Latin-1."""
    known = character <= "\xff" and character.isprintable()
    return SPECIAL.get(character, character if known else f"[U+{ord(character):04X}]")


def _text(words: str) -> str:
    """In braces, so that a [ or a * is no option of the command before it."""
    return "{" + "".join(map(_character, " ".join(words.split()))) + "}"


def _float(kind: str, narrow: bool, *body: str) -> str:
    name = kind if narrow else f"{kind}*"
    return "\n".join([rf"\begin{{{name}}}[tp]", r"\centering", *body, rf"\end{{{name}}}", ""])


def _row(cells: list[layout.Lines]) -> str:
    def stacked(lines: layout.Lines, side: str) -> str:
        joined = r"\\".join(map(_text, lines))
        return rf"\shortstack[{side}]{{{joined}}}" if lines[1:] else joined

    return " & ".join(stacked(cell, "r" if n else "l") for n, cell in enumerate(cells)) + r" \\"


def _tables(chart: Chart) -> Iterator[str]:
    for number, part in enumerate(layout.parts(chart)):
        headings, *rows = part.rows
        rest = "Continued." if number else f"{chart.caption} {chart.note}"
        yield _float(
            "table",
            part.fits_a_column,
            rf"\caption{_text(f'{layout.title_of(chart)}. {rest}')}",
            *([] if number else [rf"\label{{tab:{chart.name}}}"]),
            r"\scriptsize\setlength{\tabcolsep}{3pt}",
            rf"\begin{{tabular}}{{@{{}}l{'r' * (len(headings) - 1)}@{{}}}}",
            *(r"\toprule", _row(headings), r"\midrule", *map(_row, rows), r"\bottomrule"),
            r"\end{tabular}",
        )


def source(chart: Chart, folder: str) -> str:
    """A drawing is included from its PDF in that folder."""
    if not chart.drawing:
        return "\n".join(_tables(chart))
    return _float(
        "figure",
        drawing.width_of(chart) == style.COLUMN_INCHES,
        rf"\includegraphics[width=\linewidth]{{{folder}/{chart.name}.pdf}}",
        rf"\caption{_text(f'{chart.title}. {chart.caption}')}",
        rf"\label{{fig:{chart.name}}}",
    )
