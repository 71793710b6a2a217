"""check.json, and its tables."""

from collections.abc import Iterator

from perspective_sim.results.report import Report, Row
from perspective_sim.results.tables import render_table
from perspective_sim.studies.checker.findings import Check


class CheckReport(Report):
    FORMAT = "perspective-check"
    FILE_NAME = "check.json"

    workload: str
    checks: dict[str, Check]  # by the soak's condition, or the workload's size

    def rows(self) -> Iterator[Row]:
        for name, check in self.checks.items():
            found = {kind: finding.count for kind, finding in check.found.items()}
            for metric, value in ({"failed": 1} if check.error else check.effort | found).items():
                yield self.workload, name, "perspective", metric.replace("-", "_"), value

    def _table(self, title: str, columns: list[dict[str, int]]) -> str:
        names = dict.fromkeys(name for column in columns for name in column)
        rows = ([n, *(f"{c[n]:,}" if n in c else "-" for c in columns)] for n in names)
        label = f"{title} ({self.workload}, engine {self.engine})"
        return render_table(label, ["", *self.checks], rows)

    def render(self) -> str:
        checks = self.checks.values()
        counts = [{kind: f.count for kind, f in check.found.items()} for check in checks]
        parts = [self._table("Checked", [c.effort for c in checks]), self._table("Found", counts)]
        return "\n\n".join([*parts, "\n".join(self.problems()) or "Nothing was found."]) + "\n"

    def problems(self) -> Iterator[str]:
        for name, check in self.checks.items():
            if check.error:
                yield f"{name} failed: {check.error}"
            for kind, finding in check.found.items():
                if finding.count:
                    yield f"{name}: {kind}, first: {finding.example}"
