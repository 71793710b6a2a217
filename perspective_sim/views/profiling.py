"""A scheme's profiling step: running its workloads, and then its program on their counts."""

import csv
import os
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import isvgen
from perspective_sim.build import tools
from perspective_sim.build.kernel import Kernel
from perspective_sim.build.store import Input, cached
from perspective_sim.config.kernel import ProfiledImage, Profiling
from perspective_sim.config.workload import Workload, load_workload
from perspective_sim.errors import BuildError
from perspective_sim.guest.images.runtime import Changes, ClientOptions, image_workload
from perspective_sim.views import tracing


def _workload_of(image: ProfiledImage) -> Workload:
    client_image = Path(image.client_image) if image.client_image else None
    client = ClientOptions(image.client, client_image, image.ready) if image.client else None
    return image_workload(Path(image.path), Changes(image.command, env=image.env), client)


def workloads_of(step: Profiling) -> list[Workload]:
    return [*map(load_workload, step.workloads), *map(_workload_of, step.images)]


def _write_table(path: Path, rows: Iterable[Sequence[object]]) -> None:
    with path.open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)


def _write_profile(
    folder: Path, first: Kernel, executed: Counter[int], calls: Counter[tuple[int, int]]
) -> Path:
    image = isvgen.KernelImage(first.vmlinux)

    def name_at(address: int) -> str:
        function = image.function_at(address)
        return function.name if function else ""

    instructions = ((hex(at), name_at(at), count) for at, count in sorted(executed.items()))
    edges = ((hex(at), hex(to), count) for (at, to), count in sorted(calls.items()))
    _write_table(folder / "profile.csv", [("address", "function", "count"), *instructions])
    _write_table(folder / "calls.csv", [("address", "target", "count"), *edges])
    return folder / "profile.csv"


def generated_sources(
    first: Kernel, options: tuple[str, ...], workloads: Sequence[Workload], step: Profiling
) -> Path:
    """The folder that the step's program fills from a profile of that kernel."""
    program, executed, calls = Path(step.program), Counter[int](), Counter[tuple[int, int]]()
    for workload in workloads:
        size = workload.size(tracing.TRACE_SIZE)
        executed.update(
            tracing.kernel_profile(first, options, workload, size, None, workload.roles)
        )
        calls.update(tracing.kernel_calls(first, options, workload, size))

    def generate(out: Path) -> None:
        with_our_python = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
        with tempfile.TemporaryDirectory() as scratch:
            profile = _write_profile(Path(scratch), first, executed, calls)
            tools.run(program, profile, first.vmlinux, out, cwd=program.parent, env=with_our_python)
        if not any(out.iterdir()):
            raise BuildError(f"{program} wrote nothing in the folder that is its third argument")

    counts = (repr(sorted(each.items())) for each in (executed, calls))
    inputs: list[Input] = [first.vmlinux, *counts, program, *map(Path, step.reads)]
    return cached("kernel-sources", inputs, generate, f"Running {program.name} on the profile")
