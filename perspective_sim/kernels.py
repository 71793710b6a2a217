"""A scheme's kernel. One that is made from a profile is built twice, with a guest's run between."""

import csv
import shutil
import tempfile
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import isvgen
from perspective_sim.build import kernel, tools
from perspective_sim.build.kernel import Kernel, configuration, series
from perspective_sim.build.kernel.source import release_of
from perspective_sim.build.store import Input, cached
from perspective_sim.config.kernel import USUAL_COMPILER, USUAL_LINUX, KernelSpec, Profiling
from perspective_sim.config.scheme import Scheme
from perspective_sim.config.workload import load_workload
from perspective_sim.errors import BuildError, InputError
from perspective_sim.views import tracing


def _executed(first: Kernel, options: tuple[str, ...], step: Profiling) -> Counter[int]:
    """How often each instruction ran, by its address."""
    counts = Counter[int]()
    for workload in map(load_workload, step.workloads):
        size = workload.size(tracing.TRACE_SIZE)
        counts.update(tracing.kernel_profile(first, options, workload, size, None, workload.roles))
    return counts


def _write_profile(path: Path, first: Kernel, counts: Counter[int]) -> None:
    image = isvgen.KernelImage(first.vmlinux)
    with path.open("w", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(["address", "function", "count"])
        for address, count in sorted(counts.items()):
            function = image.function_at(address)
            table.writerow([hex(address), function.name if function else "", count])


def _generated_sources(scheme: Scheme, step: Profiling) -> Path:
    program = Path(step.program)
    first = kernel.build(replace(scheme.kernel, profiling=None))
    counts = _executed(first, scheme.kernel_options, step)

    def generate(out: Path) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            profile = Path(scratch, "profile.csv")
            _write_profile(profile, first, counts)
            tools.run(program, profile, first.vmlinux, out, cwd=program.parent)
        if not any(out.iterdir()):
            raise BuildError(f"{program} wrote nothing in the folder that is its third argument")

    inputs: list[Input] = [first.vmlinux, repr(sorted(counts.items())), program]
    inputs += map(Path, step.reads)
    return cached("kernel-sources", inputs, generate, f"Running {program.name} on the profile")


def require_buildable(scheme: Scheme) -> None:
    """Raises InputError for what would otherwise fail only after minutes of building."""
    spec = scheme.kernel
    release = release_of(spec.linux)
    configuration.combined(release, spec)
    series.of(release, spec)
    tunes = any(word.startswith("perspective_tune=") for word in scheme.boot_options)
    if release != USUAL_LINUX and (tunes or "tuning" in spec.fragments):
        raise InputError(f"{scheme.name}: the port to Linux {release} has no perspective_tune")
    if spec.compiler != USUAL_COMPILER and not shutil.which(spec.compiler):
        raise InputError(f"{scheme.name}: there is no compiler {spec.compiler}")
    if step := spec.profiling:
        if not shutil.which(step.program):
            raise InputError(f"{scheme.name}: {step.program} is not an executable file")
        for name in step.workloads:
            load_workload(name).size(tracing.TRACE_SIZE)


def _spec_of(scheme: Scheme, fragments: Sequence[str]) -> KernelSpec:
    require_buildable(scheme)
    spec = scheme.kernel
    if spec.profiling:
        generated = _generated_sources(scheme, spec.profiling)
        spec = replace(spec, sources=(*spec.sources, generated), profiling=None)
    return spec.with_fragments(*fragments)


def kernel_of(scheme: Scheme, *fragments: str) -> Kernel:
    """With further config fragments of ours, such as the one that plants gadgets."""
    return kernel.build(_spec_of(scheme, fragments))


def modules_of(scheme: Scheme, names: Collection[str], *fragments: str) -> list[Path]:
    """Those of that kernel's modules and all that they need, in an order that loads."""
    return kernel.build_modules(_spec_of(scheme, fragments), names)
