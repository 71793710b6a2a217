"""One workload's row of the survey."""

from pathlib import Path

from pydantic import BaseModel

import isvgen
from perspective_sim.build.kernel import Kernel
from perspective_sim.config.workload import Workload
from perspective_sim.engines.supervisor import Watch
from perspective_sim.errors import RunError
from perspective_sim.studies.survey.logged_calls import logged_calls
from perspective_sim.views import static_analysis, tracing

# Its inputs are not those that the dynamic view was traced with.
SECOND_RUN = "quick"


class View(BaseModel):
    functions: int
    instructions: int  # of the second run, inside the view
    code_bytes: int | None = None  # of its functions, which inlining makes fewer and larger


class Program(BaseModel):
    reachable: list[str]  # system calls
    made: list[str]
    unresolved: list[str]  # call sites

    @property
    def missing(self) -> list[str]:
        return sorted(set(self.made) - set(self.reachable))


class Surveyed(BaseModel):
    error: str | None = None  # if set, there is nothing else
    instructions: int = 0  # that the kernel ran for the container in the second run
    views: dict[str, View] = {}
    programs: dict[str, Program] = {}


def _views(kernel: Kernel, options: tuple[str, ...], workload: Workload, limit: float) -> Surveyed:
    image, calls = (
        isvgen.KernelImage(kernel.vmlinux),
        static_analysis.workload_calls(workload).names,
    )
    views = {
        "static": static_analysis.view_of_calls(image, calls, ""),
        "static --direct": static_analysis.view_of_calls(image, calls, "", direct=True),
        "static --indirect": static_analysis.view_of_calls(image, calls, "", indirect=True),
        "dynamic": tracing.dynamic_isv(kernel, options, workload, None, limit),
        "exact": tracing.exact_isv(kernel, options, workload, None, limit),
    }
    profile = tracing.kernel_profile(kernel, options, workload, workload.size(SECOND_RUN), limit)
    ran = [(f.address, n) for at, n in profile.items() if (f := image.function_at(at))]

    def measured(isv: isvgen.Isv) -> View:
        starts = {image.text_start + member.offset for member in isv.functions}
        return View(
            functions=len(starts),
            instructions=sum(n for at, n in ran if at in starts),
            code_bytes=sum(f.size for f in image.functions if f.address in starts),
        )

    return Surveyed(
        instructions=sum(profile.values()), views={n: measured(v) for n, v in views.items()}
    )


def survey(
    kernel: Kernel, options: tuple[str, ...], workload: Workload, out: Path, watch: Watch
) -> Surveyed:
    try:
        found = _views(kernel, options, workload, watch.time_limit_seconds)
        size = workload.size(tracing.TRACE_SIZE)
        for path, made in logged_calls(kernel, options, workload, size, out, watch).items():
            role = next(role for role in workload.roles if path in workload.binaries_of(role))
            static = static_analysis.workload_calls(workload, [path], role=role)
            found.programs[path] = Program(
                reachable=sorted(static.names), made=sorted(made), unresolved=[*static.unresolved]
            )
    except RunError as error:
        return Surveyed(error=str(error))
    return found
