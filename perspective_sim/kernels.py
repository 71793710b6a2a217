"""A scheme's kernel. One that is made from a profile is built twice, with a guest's run between."""

import shutil
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from perspective_sim.build import kernel, llvm
from perspective_sim.build.kernel import Kernel, configuration, series
from perspective_sim.build.kernel.source import release_of
from perspective_sim.config.kernel import LLVM, USUAL_COMPILER, USUAL_LINUX, KernelSpec
from perspective_sim.config.scheme import Scheme
from perspective_sim.config.workload import Workload, kernel_fragments, load_workload
from perspective_sim.errors import InputError
from perspective_sim.views import profiling, tracing


def require_buildable(scheme: Scheme) -> None:
    """Raises InputError for what would otherwise fail only after minutes of building."""
    spec = scheme.kernel
    release = release_of(spec.linux)
    config = configuration.options(configuration.combined(release, spec))
    series.of(release, spec)
    tunes = any(word.startswith("perspective_tune=") for word in scheme.boot_options)
    if release != USUAL_LINUX and (tunes or "tuning" in spec.fragments):
        raise InputError(f"{scheme.name}: the port to Linux {release} has no perspective_tune")
    if spec.compiler not in (USUAL_COMPILER, LLVM) and not shutil.which(spec.compiler):
        raise InputError(f"{scheme.name}: there is no compiler {spec.compiler}")
    llvm.sources_in(spec.plugin)
    runs_passes = spec.compiler == LLVM and config.get("CONFIG_LTO_PASSES") == "y"
    if not runs_passes and (spec.passes or (spec.profiling and spec.profiling.passes)):
        raise InputError(
            f"{scheme.name}: passes need the compiler, fragment and patches of the scheme lto"
        )
    if step := spec.profiling:
        if not shutil.which(step.program):
            raise InputError(f"{scheme.name}: {step.program} is not an executable file")
        for name in step.workloads:
            load_workload(name).size(tracing.TRACE_SIZE)


def _spec_of(
    scheme: Scheme, fragments: Sequence[str], also_profiled: Sequence[Workload] = ()
) -> KernelSpec:
    require_buildable(scheme)
    spec = replace(scheme.kernel, profiling=None).with_fragments(*fragments)
    if not (step := scheme.kernel_profile):
        return spec
    workloads = [*profiling.workloads_of(step), *also_profiled]
    # A profile holds for one configuration, so both kernels have the same.
    spec = spec.with_fragments(*kernel_fragments(*workloads))
    first = kernel.build(spec if step.passes is None else replace(spec, passes=tuple(step.passes)))
    options = scheme.kernel_options if step.boot_options is None else tuple(step.boot_options)
    generated = profiling.generated_sources(first, options, workloads, step)
    return replace(spec, sources=(*spec.sources, generated))


def kernel_of(scheme: Scheme, *fragments: str, also_profiled: Sequence[Workload] = ()) -> Kernel:
    """With further config fragments of ours, such as the one that plants gadgets. If it is made
    from a profile, `also_profiled` can bring their code into that."""
    return kernel.build(_spec_of(scheme, fragments, also_profiled))


def modules_of(scheme: Scheme, names: Collection[str], *fragments: str) -> list[Path]:
    """Those of that kernel's modules and all that they need, in an order that loads."""
    return kernel.build_modules(_spec_of(scheme, fragments), names)
