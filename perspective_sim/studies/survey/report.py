"""survey.json, and its tables."""

from collections.abc import Callable, Iterator

import isvgen
from perspective_sim.results.report import Report, Row
from perspective_sim.results.tables import render_table
from perspective_sim.studies.survey.measure import SECOND_RUN, Surveyed


class Survey(Report):
    FORMAT = "perspective-survey"
    FILE_NAME = "survey.json"

    kernel: isvgen.KernelIdentity
    workloads: dict[str, Surveyed]

    def _figures(self, workload: str, view: str) -> dict[str, float]:
        found = self.workloads[workload]
        left_out = self.kernel.functions - found.views[view].functions
        return {
            "functions_left_out": left_out,
            "functions_left_out_pct": 100 * left_out / self.kernel.functions,
            "instructions_covered_pct": 100 * found.views[view].instructions / found.instructions,
        }

    def rows(self) -> Iterator[Row]:
        for name, found in self.workloads.items():
            if found.error:
                yield name, "all", "all", "failed", 1
            for view in found.views:
                yield from (
                    (name, "all", view, *pair) for pair in self._figures(name, view).items()
                )
            for path, program in found.programs.items():
                for metric in ("reachable", "made", "missing", "unresolved"):
                    yield name, path, "static", f"calls_{metric}", len(getattr(program, metric))

    def _by_view(self, title: str, cell: Callable[..., str]) -> str:
        views = dict.fromkeys(view for found in self.workloads.values() for view in found.views)
        rows = (
            [name, *("failed" if found.error else cell(**self._figures(name, v)) for v in views)]
            for name, found in self.workloads.items()
        )
        return render_table(f"{title} (engine {self.engine})", ["workload", *views], rows)

    def _calls(self) -> str:
        rows = (
            [name, path, *(str(len(c)) for c in (p.reachable, p.made, p.missing, p.unresolved))]
            for name, found in self.workloads.items()
            for path, p in found.programs.items()
        )
        headings = ["workload", "program", "reachable", "made", "missing", "unresolved sites"]
        return render_table(f"System calls (engine {self.engine})", headings, rows)

    def render(self) -> str:
        parts = [
            self._by_view(
                f"Functions left out, of {self.kernel.functions:,} in Linux {self.kernel.release}",
                "{functions_left_out:,} ({functions_left_out_pct:.1f}%)".format,
            ),
            self._by_view(
                f"Kernel instructions of a {SECOND_RUN} run that are in the view, in %",
                "{instructions_covered_pct:.2f}".format,
            ),
            self._calls(),
            "\n".join(self.problems()) or "Every system call that was made is in its static set.",
        ]
        return "\n\n".join(parts) + "\n"

    def problems(self) -> Iterator[str]:
        for name, found in self.workloads.items():
            if found.error:
                yield f"{name} failed: {found.error}"
            for path, program in found.programs.items():
                if program.missing:
                    yield f"The static set of {path} lacks {' '.join(program.missing)}"
