"""perspective audit"""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import isvgen
from perspective_sim.config import reader
from perspective_sim.config.machine import load_machine
from perspective_sim.config.scheme_file import load_scheme_with_view
from perspective_sim.config.workload import EVALUATED
from perspective_sim.engines.supervisor import Watch
from perspective_sim.errors import RunError
from perspective_sim.kernels import kernel_of
from perspective_sim.options import (
    Parallel,
    count,
    list_option,
    names,
    option,
    workloads_named,
)
from perspective_sim.results.tables import render_table
from perspective_sim.studies.audit import replay
from perspective_sim.studies.study import Bench, Printout, Study
from perspective_sim.views.auditor import drivers, findings, runner, session
from perspective_sim.views.auditor.drivers import Driver
from perspective_sim.views.auditor.programs import corpus
from perspective_sim.views.auditor.programs.corpus import Corpus
from perspective_sim.views.auditor.report import AuditReport
from perspective_sim.views.auditor.session import Target

SCHEME = "perspective"
MOST_SEED = 2**32 - 1
USUAL_SEEDS = ",".join(map(str, drivers.SEEDS))


def _seeds(text: str) -> list[int]:
    seeds = [int(word) for word in names(text)]
    if not all(0 <= seed <= MOST_SEED for seed in seeds):
        raise argparse.ArgumentTypeError(f"a seed is from 0 to {MOST_SEED}")
    return seeds


def target_of(scheme_name: str, bench: Bench, isv: isvgen.Isv | None = None) -> Target:
    scheme = load_scheme_with_view(scheme_name, bench.kernel)
    target = Target(kernel_of(scheme), scheme.kernel_options, scheme.machine(load_machine()), isv)
    target.view.require_build(target.image)
    return target


@dataclass(frozen=True, kw_only=True)
class Audit(Parallel, Study):
    NAME = "audit"
    SUMMARY = "Force the kernel's branches the other way, and report potential gadgets."
    REPORT = AuditReport

    workload: Sequence[str] = list_option(
        "workloads to drive it (default: all five, without --seed or --corpus)"
    )
    seed: Sequence[int] = list_option(
        f"of programs to drive it (default: {USUAL_SEEDS}, without --workload or --corpus)",
        type=_seeds,
    )
    syscall: Sequence[str] = list_option(
        "the only calls that those programs make, but for making their resources"
    )
    programs: int = option(drivers.PROGRAMS, "for each seed", type=count)
    corpus: Sequence[Path] = option(
        (),
        "programs to run, and for each seed to start from: an earlier audit's, or syzkaller's;"
        " may be repeated",
        type=Path,
        action="append",
        metavar="PATH",
    )
    isv: Path | None = option(None, "audit only this view", type=Path, metavar="FILE")
    scheme: str = option(SCHEME, "whose kernel to audit")
    replay: str | None = option(
        None, "print the wrong path of this finding", type=str.lower, metavar="ID"
    )

    def _drivers(self, target: Target, given: Corpus) -> list[Driver]:
        chosen = self.workload or self.corpus
        seeds = self.seed or (() if chosen and not self.syscall else drivers.SEEDS)
        workloads = self.workload or (() if self.seed or self.syscall or self.corpus else EVALUATED)
        calls = dict.fromkeys(target.system_calls)
        calls = reader.pick("system call in this view", self.syscall or calls, calls)
        found = list(map(drivers.of_workload, workloads))
        found += (drivers.of_seed(seed, calls, self.programs, given.programs) for seed in seeds)
        found += [drivers.of_corpus(given.programs)] if self.corpus and not seeds else []
        again = tuple(f"--corpus={path}" for path in self.corpus)
        again += ("--syscall", ",".join(self.syscall)) if self.syscall else ()
        return [replace(d, arguments=(*again, *d.arguments)) if d.plan else d for d in found]

    def _replay(self, target: Target, chosen: list[Driver], watch: Watch) -> Printout:
        for driver in chosen:
            for sighting in session.run(target, driver, watch).gadgets:
                if findings.identify(target.image, sighting) == self.replay:
                    lines = replay.listing(target.image, sighting)
                    title = (
                        f"{sighting.kind} gadget {self.replay}, under {driver.name} (engine qemu)"
                    )
                    rows = (list(line.values()) for line in lines)
                    return Printout(
                        lines, render_table(title, list(lines[0]), rows, text_columns=4)
                    )
        raise RunError(
            f"these drivers reach no gadget {self.replay!r}; use the finding's own command"
        )

    def _command(self, bench: Bench) -> list[str]:
        """What names this target again. A driver's own arguments follow it."""
        words = ["perspective", *bench.kernel.arguments(), self.NAME]
        words += ["--scheme", self.scheme] if self.scheme != SCHEME else []
        return words + (["--isv", str(self.isv)] if self.isv else [])

    def run(self, bench: Bench) -> AuditReport | Printout:
        workloads_named(self.workload)  # each names its driver
        target = target_of(self.scheme, bench, isvgen.load(self.isv) if self.isv else None)
        target = replace(target, ranks=True)
        given = corpus.read(self.corpus, target.system_calls) if self.corpus else Corpus()
        chosen, pool = self._drivers(target, given), bench.pool(self, runner.TIME_LIMIT_SECONDS)
        if self.replay:
            return self._replay(target, chosen, Watch(pool.time_limit_seconds))
        report = runner.audit(target, chosen, pool, bench.out, self._command(bench))
        report.notes = list(given.notes())
        return report
