"""perspective isv survey"""

from dataclasses import dataclass

import isvgen
from perspective_sim.config.machine import load_machine
from perspective_sim.config.scheme_file import load_scheme_with_view
from perspective_sim.engines.qemu.engine import QemuEngine
from perspective_sim.kernels import kernel_of
from perspective_sim.options import OfWorkloads, option, workloads_named
from perspective_sim.studies.study import Bench, Study
from perspective_sim.studies.survey import measure
from perspective_sim.studies.survey.report import Survey
from perspective_sim.views.tracing import TRACE_SIZE


@dataclass(frozen=True, kw_only=True)
class ViewSurvey(OfWorkloads, Study):
    NAME = "survey"
    GROUP = "isv"
    SUMMARY = "Make every kind of view for workloads, and hold them against what those really use."
    REPORT = Survey

    scheme: str = option("perspective", "whose kernel the views are of")

    def run(self, bench: Bench) -> Survey:
        workloads, out = workloads_named(self.workloads), bench.out
        sizes = [w.size(n) for w in workloads.values() for n in (TRACE_SIZE, measure.SECOND_RUN)]
        scheme, engine = load_scheme_with_view(self.scheme, bench.kernel), QemuEngine()
        built, boot = kernel_of(scheme), scheme.kernel_options
        found = bench.pool(self, 60 * max(size.time_limit_minutes for size in sizes)).run(
            workloads,
            lambda name, watch: measure.survey(built, boot, workloads[name], out / name, watch),
            failed=lambda outcome: outcome.error,
        )
        return Survey(
            engine=engine.name,
            engine_version=engine.version,
            machine=load_machine().model_dump(),
            kernel=isvgen.KernelIdentity.of(isvgen.KernelImage(built.vmlinux)),
            workloads=found,
        )
