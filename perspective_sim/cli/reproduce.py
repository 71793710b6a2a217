"""perspective reproduce"""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import isvgen
from perspective_sim import provenance, reproducing
from perspective_sim.cli import arguments, output, run
from perspective_sim.config.workload import Workload, load_workload
from perspective_sim.engines.choice import engine_named
from perspective_sim.errors import BuildError, InputError
from perspective_sim.options import OfImage, Parallel, option
from perspective_sim.results import record, tables
from perspective_sim.results.record import Result


@dataclass(frozen=True, kw_only=True)
class ReproduceOptions(OfImage, Parallel):
    workload: str | None = option(None, "your own workload, if it has moved", metavar="DIR")
    isv: Path | None = option(None, "the view that it was given", type=Path, metavar="FILE")
    gem5: str | None = option(None, "your gem5 (default: $GEM5)", metavar="BINARY")
    anyway: bool = option(False, "use today's inputs for any that are missing", action="store_true")

    def load_workload(self, result: Result) -> Workload:
        if self.workload and self.image:
            raise InputError("give either a workload or --image")
        own = self.load_image() or (load_workload(self.workload) if self.workload else None)
        return own or reproducing.workload_of(result)


def register(commands: arguments.Commands) -> None:
    summary = "Measure a result again from the inputs that it recorded, and compare the figures."
    parser = arguments.add_command(commands, "reproduce", reproduce, summary)
    parser.add_argument("result", type=Path, metavar="RESULT", help="a result.json, or its folder")
    arguments.add_options(parser, ReproduceOptions)
    arguments.add_out(parser)


def _listed(heading: str, sentences: Sequence[str]) -> str:
    return "".join([f"{heading}:\n", *(f"  {each}\n" for each in sentences)]) if sentences else ""


def _refuse_if_any(missing: Sequence[str], advice: str = "") -> None:
    if missing:
        raise BuildError((_listed("these inputs could not be had", missing) + advice).rstrip())


def reproduce(args: argparse.Namespace) -> int:
    chosen = arguments.options_of(args, ReproduceOptions)
    stored = record.load(args.result) if args.result.is_dir() else record.load_file(args.result)
    _refuse_if_any(reproducing.absent_files(stored, args.kernel))
    isv = isvgen.load(chosen.isv) if chosen.isv else None
    engine = engine_named(stored.engine, chosen.gem5)
    if not stored.inputs.debian:
        output.stderr.print("The result records no packages, so today's are used.")

    with reproducing.packages_of(stored) as missing:
        advice = "With --anyway, what is here takes their place."
        workload = chosen.load_workload(stored)
        plan = reproducing.experiment_of(stored, workload, args.kernel, isv, chosen.time_limit)
        folder = arguments.claimed_folder(args, plan.workload.name)
        provenance.inputs_of(plan)  # fetches every package, before minutes of building
        missing += reproducing.other_engine(stored, engine)
        _refuse_if_any([] if chosen.anyway else missing, advice)
        missing += reproducing.other_builds(stored, plan)
        _refuse_if_any([] if chosen.anyway else missing, advice)
        result = run.run_with_progress(plan, engine, folder, chosen.jobs)

    differing, python = reproducing.other_figures(stored, result), reproducing.other_python(stored)
    verdict = (
        _listed("These inputs were not the result's", missing)
        + _listed("Python's packages differ", python)
        + (
            _listed("These figures differ", differing)
            or "Every boot took the same cycles as before."
        )
    )
    comparison = {"missing": missing, "python": python, "differing": differing}
    output.emit(args, run.as_json(result) | comparison, f"{tables.render(result)}\n{verdict}")
    return max(run.report_failures(result), int(bool(differing)))
