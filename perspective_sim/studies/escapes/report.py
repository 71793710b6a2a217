"""escapes.json, and its table."""

from collections.abc import Iterator

from perspective_sim.config.reader import Name
from perspective_sim.results.report import Report, Row
from perspective_sim.results.tables import render_table
from perspective_sim.studies.escapes.listing import KINDS

LIST = "escapes.csv"  # in each scheme's folder


class EscapeReport(Report):
    FORMAT = "perspective-escapes"
    FILE_NAME = "escapes.json"

    schemes: dict[Name, dict[str, int]]  # the accesses of each kind

    def rows(self) -> Iterator[Row]:
        for name, counts in self.schemes.items():
            yield from (("kernel", kind, name, "unchecked", counts[kind]) for kind in KINDS)

    def render(self) -> str:
        rows = ([name, *(f"{c[kind]:,}" for kind in KINDS)] for name, c in self.schemes.items())
        table = render_table("Accesses that no check protects", ["scheme", *KINDS], rows)
        return f"{table}\nSCHEME/{LIST} lists each.\n"

    def problems(self) -> Iterator[str]:
        yield from ()
