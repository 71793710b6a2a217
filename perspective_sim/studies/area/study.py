"""perspective cacti"""

from dataclasses import dataclass

from perspective_sim.config.scheme_file import load_scheme
from perspective_sim.options import (
    OnMachine,
    option,
)
from perspective_sim.studies.area import report
from perspective_sim.studies.area.estimate import NODES_NM
from perspective_sim.studies.study import Bench, Study


@dataclass(frozen=True, kw_only=True)
class Area(OnMachine, Study):
    NAME = "cacti"
    SUMMARY = "Estimate the area and energy of the view caches with CACTI 7."
    REPORT = report.AreaReport

    scheme: str | None = option(None, "with the hardware settings of this scheme")
    node: int = option(report.PUBLISHED_NODE_NM, "the process, in nm", type=int, choices=NODES_NM)

    def run(self, bench: Bench) -> report.AreaReport:
        machine = self.load_machine()
        if self.scheme:
            machine = load_scheme(self.scheme).machine(machine)
        return report.estimate(machine, self.node)
