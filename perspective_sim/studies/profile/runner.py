"""Profiling one scheme of an experiment."""

from collections import Counter
from pathlib import Path

import isvgen
from perspective_sim.config.scheme import Scheme
from perspective_sim.engines.qemu.engine import QemuEngine
from perspective_sim.engines.supervisor import Watch
from perspective_sim.experiment import Experiment, prepare
from perspective_sim.files import write_whole
from perspective_sim.results.report import make_folder
from perspective_sim.studies.profile import flame, samples
from perspective_sim.studies.profile.attribution import Attribution
from perspective_sim.studies.profile.report import Profile


def profile(plan: Experiment, scheme: Scheme, out: Path, watch: Watch, rows: int = 12) -> Profile:
    """The flame graphs go to `out`."""
    engine = QemuEngine()
    engine.require_support(scheme.machine(plan.machine))
    make_folder(out)
    trial, hashes = prepare(plan, scheme, out.absolute() / scheme.name)
    image = isvgen.KernelImage(trial.guest.kernel.vmlinux)
    taken = samples.take(trial, image, watch)
    named = Attribution(taken, image)

    graphs = {"held": named.held_stacks(), "bookkeeping": named.bookkeeping_stacks()}
    for name, stacks in graphs.items():
        title = f"{name.capitalize()} cycles of {plan.workload.name} under {scheme.name}"
        write_whole(out / f"{name}.svg", flame.draw(title, stacks))
        write_whole(out / f"{name}.folded", flame.folded(stacks))
    by_function = Counter[str]()
    for stack, cycles in graphs["bookkeeping"].items():
        by_function[stack[-1]] += cycles
    return Profile(
        engine=engine.name,
        engine_version=engine.version,
        machine=trial.machine.model_dump(),
        workload=plan.workload.name,
        command=plan.workload.command_line(plan.size),
        scheme=scheme.name,
        kernel=hashes.kernel,
        rows_shown=rows,
        cycles=sum(cycles for _, _, cycles in taken.cycles),
        held=named.held(),
        bookkeeping=dict(by_function.most_common()),
        system_calls=named.system_calls(),
        switches=named.late_switches(),
    )
