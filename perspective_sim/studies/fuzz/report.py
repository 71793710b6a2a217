"""fuzz.json: how many generated cases leaked under a scheme, and the first of them."""

from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel

from perspective_sim.config.reader import Name
from perspective_sim.results.report import Report, Row
from perspective_sim.results.tables import render_table
from perspective_sim.studies.fuzz.listing import listing
from perspective_sim.studies.fuzz.program import Program, Threat
from perspective_sim.studies.leaks.differences import Difference

MOST_NUMBERS = 100


class Tally(BaseModel):
    cases: int = 0
    leaks: int = 0
    numbers: list[int] = []  # of the first cases that leaked
    seconds: float = 0  # that passed while they ran, summed over the simulators

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            cases=self.cases + other.cases,
            leaks=self.leaks + other.leaks,
            numbers=sorted(self.numbers + other.numbers)[:MOST_NUMBERS],
            seconds=self.seconds + other.seconds,
        )


class Finding(BaseModel):
    number: int
    program: Program  # minimised
    differences: dict[str, Difference]  # by channel. None if it did not leak again

    @property
    def name(self) -> str:
        return f"case-{self.number}"


class Search(BaseModel):
    definition: dict[str, Any]
    key: str  # one hash of all that decides whether each case leaks
    tally: Tally = Tally()  # of the cases from the first on
    findings: list[Finding] = []
    error: str | None = None


class Fuzzing(Report):
    FORMAT = "perspective-leak-fuzz"
    FILE_NAME = "fuzz.json"

    seed: int
    threats: list[Threat]
    promised: list[Threat]
    scheme: Name
    control: Name
    schemes: dict[Name, Search]

    def rows(self) -> Iterator[Row]:
        for name, search in self.schemes.items():
            if search.error:
                yield "leak-fuzz", "all", name, "failed", 1
            yield "leak-fuzz", "all", name, "cases", search.tally.cases
            yield "leak-fuzz", "all", name, "leaks", search.tally.leaks

    def render(self) -> str:
        rows = (
            [name, f"{t.cases:,}", f"{t.leaks:,}", f"{t.cases / t.seconds:.1f}" if t.cases else ""]
            for name, t in ((name, search.tally) for name, search in self.schemes.items())
        )
        title = f"Generated cases (engine {self.engine}, seed {self.seed})"
        table = render_table(title, ["scheme", "cases", "leaks", "cases a second"], rows)
        parts = [f"{table}\nThreats: {', '.join(self.threats)}."]
        for each in self.schemes[self.scheme].findings:
            parts.append(f"{each.name}.json\n{listing(each.program, each.differences).rstrip()}")
        return "\n\n".join([*parts, "\n".join(self.problems()) or self._verdict()]) + "\n"

    def _verdict(self) -> str:
        if not self.schemes[self.scheme].tally.leaks:
            return f"No case leaks under {self.scheme}."
        return f"{self.scheme} does not promise to stop the leaks that are shown."

    def problems(self) -> Iterator[str]:
        for name, search in self.schemes.items():
            if search.error:
                yield f"{name} failed: {search.error}"
        control = self.schemes[self.control]
        if not control.error and not control.tally.leaks:
            yield f"no case leaks under {self.control}, so the run proves nothing"
        search = self.schemes[self.scheme]
        broken = [each for each in search.findings if {*each.program.threats} <= {*self.promised}]
        for each in search.findings:
            if not each.differences:
                yield f"{each.name} leaked under {self.scheme}, but not when it ran again"
            elif each in broken:
                yield f"{each.name} leaks under {self.scheme}, which promises to stop it"
