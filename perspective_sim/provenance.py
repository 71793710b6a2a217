"""Finding out what an experiment is made from, for its result to record."""

import platform
import re
from collections.abc import Iterator
from importlib import metadata

from perspective_sim.build import compiler, debian, e2fsprogs, llvm, plugin, qemu, radare2
from perspective_sim.build.kernel import distribution
from perspective_sim.build.kernel.source import Packaged
from perspective_sim.config.kernel import LLVM, RELEASES
from perspective_sim.config.scheme import with_baselines
from perspective_sim.config.workload import (
    ImageWorkload,
    Workload,
    built_in_workloads,
    load_workload,
)
from perspective_sim.experiment import Experiment
from perspective_sim.guest import rootfs
from perspective_sim.guest.images import seccomp
from perspective_sim.results.inputs import Inputs


def _debian_packages(experiment: Experiment) -> Iterator[debian.Packages | None]:
    yield from (rootfs.busybox(), qemu.packages(), *plugin.packages())
    workloads = [experiment.workload, *experiment.neighbours]
    for images in (each for each in workloads if isinstance(each, ImageWorkload)):
        yield e2fsprogs.packages()
        yield from (
            seccomp.packages() for each in images.containers.values() if each.seccomp_filter
        )
    for scheme in with_baselines(experiment.schemes):
        if scheme.kernel.linux in RELEASES:
            yield Packaged(scheme.kernel.linux).package
        if scheme.kernel.is_debians:
            yield distribution.config_package()
        if scheme.kernel.compiler == LLVM:
            yield llvm.packages()
        if scheme.kernel.passes:
            yield llvm.headers()
        if scheme.view and scheme.view.isv == "static":
            yield radare2.packages()
        if scheme.kernel_profile:
            workloads += map(load_workload, scheme.kernel_profile.workloads)
    yield from (debian.for_guest(*w.debian.packages) for w in workloads if w.debian.packages)


def python_versions() -> dict[str, str]:
    required = (each for each in metadata.requires("perspective-sim") or () if ";" not in each)
    names = sorted(re.split(r"[^\w.-]", each)[0] for each in required)
    return {"python": platform.python_version()} | {name: metadata.version(name) for name in names}


def _own_folder(workload: Workload) -> str | None:
    ours = [path.resolve().parent for path in built_in_workloads().values()]
    own = not isinstance(workload, ImageWorkload) and workload.folder not in ours
    return str(workload.folder) if own else None


def _as_given(neighbour: Workload) -> str:
    if isinstance(neighbour, ImageWorkload):
        return str(neighbour.containers["workload"].disk.source)
    return _own_folder(neighbour) or neighbour.name


def inputs_of(experiment: Experiment) -> Inputs:
    used = {each.request.label: each for each in _debian_packages(experiment) if each}
    choice = experiment.schemes[0].choice
    return Inputs(
        debian={label: list(map(str, used[label].files())) for label in sorted(used)},
        compiler=list(map(str, compiler.packages())),
        python=python_versions(),
        workload=_own_folder(experiment.workload),
        neighbours=list(map(_as_given, experiment.neighbours)),
        linux=choice.linux,
        kernel_config=str(choice.config) if choice.config else None,
        sampled=experiment.sampled,
    )
